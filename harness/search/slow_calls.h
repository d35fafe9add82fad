// Learns which discovered calls often take as long as dozens of probes.
#pragma once

#include <bitset>
#include <unordered_map>

#include "program/program.h"
#include "worker/run_result.h"

namespace dangle {

// Exploring timed each call with one set of operands, and with another it may be nearly a hang.
class SlowCalls {
 public:
  explicit SlowCalls(const Catalogue& catalogue) : catalogue_(catalogue) {}

  void learn(const Program& program, const RunResult& result);
  std::bitset<kMaxSteps> steps_in(const Program& program) const;

 private:
  struct Runs {
    int all = 0, slow = 0;
  };

  const Catalogue& catalogue_;
  std::unordered_map<uint64_t, Runs> runs_;  // By hash of the call.
};

}  // namespace dangle
