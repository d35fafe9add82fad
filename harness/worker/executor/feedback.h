// Turns what a step did into coverage counters.
#pragma once

#include <span>
#include <vector>

#include "model/model.h"
#include "worker/channel.h"

namespace dangle {

// The lifetime features of one step, gathered before it runs, while its operands are as it met
// them.
class Features {
 public:
  Features(const Catalogue& catalogue, const Model& model, const Step& step,
           const Forecast& forecast, ActionId last_change);

  void count(StepState outcome, Coverage& coverage) const;

 private:
  template <typename... Parts>
  void add(Parts... parts);

  List<uint64_t, 24> features_;
};

// The edge counters of every loaded library that was built with -fsanitize=fuzzer-no-link.
class NativeCounters {
 public:
  NativeCounters();
  void move_into(Coverage& coverage) const;

 private:
  std::vector<std::span<uint8_t>> sections_;
};

}  // namespace dangle
