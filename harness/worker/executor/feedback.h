// Turns what a step did into coverage counters.
#pragma once

#include <span>
#include <vector>

#include "ownership/ownership.h"
#include "worker/channel.h"

namespace dangle {

void count_features(const Features& features, StepState outcome, Coverage& coverage);

// The edge counters of every loaded library that was built with -fsanitize=fuzzer-no-link.
class NativeCounters {
 public:
  NativeCounters();
  void move_into(Coverage& coverage) const;

 private:
  std::vector<std::span<uint8_t>> sections_;
};

}  // namespace dangle
