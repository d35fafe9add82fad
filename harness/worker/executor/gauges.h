// Numbers that a program which has released everything must leave as they were.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "program/catalogue.h"
#include "worker/executor/reference.h"

namespace dangle {

struct Gauge {
  std::string_view kind;  // Of the failure, if it drifts.
  std::string message;
  std::string python;  // Its last line reads the gauge in a script.
  std::function<int64_t()> read;
  std::string subject;  // Whose references it counts.
};

class Gauges {
 public:
  Gauges(const Catalogue& catalogue, const Reference& evaluate);

  // Calls `run` again for as long as a gauge keeps moving one way, and returns one that never
  // stopped. `run` returns false if the run must not be judged.
  const Gauge* find_drift(const std::function<bool()>& run,
                          const std::function<bool(const Gauge&)>& may_rise);
  bool rose(const Gauge& gauge) const { return direction_[&gauge - gauges_.data()] > 0; }
  bool rose_without_a_leak(const Gauge& gauge) const;  // In the last `find_drift`.

 private:
  void read(std::vector<int64_t>& readings) const;

  std::vector<Gauge> gauges_;
  std::vector<Reference> watched_;
  Reference clear_type_cache_;
  std::vector<int64_t> before_, after_, direction_;
};

}  // namespace dangle
