#include "search/slow_calls.h"

#include <utility>

namespace dangle {
namespace {

// A cold cache makes any call slow now and then.
constexpr int kLeastSlowRuns = 3, kMostRunsForEachSlow = 8;

}  // namespace

void SlowCalls::learn(const Program& program, const RunResult& result) {
  for (size_t at = 0; at < std::min(program.size(), result.outcomes.size()); ++at) {
    const StepState outcome = result.outcomes[at];
    const bool is_slow = std::cmp_equal(at, result.slow_step);
    if (catalogue_.actions[program[at].action].discovered &&
        (outcome == StepState::kReturned || outcome == StepState::kRaised)) {
      Runs& runs = runs_[hash_call(catalogue_, program[at])];
      ++runs.all;
      runs.slow += is_slow;
    }
    if (is_slow) return;  // The trace names only the first, so nothing is known of the rest.
  }
}

std::bitset<kMaxSteps> SlowCalls::steps_in(const Program& program) const {
  std::bitset<kMaxSteps> steps;
  for (size_t at = 0; at < program.size(); ++at) {
    const auto found = runs_.find(hash_call(catalogue_, program[at]));
    if (found == runs_.end()) continue;
    const auto [all, slow] = found->second;
    steps[at] = slow >= kLeastSlowRuns && all <= slow * kMostRunsForEachSlow;
  }
  return steps;
}

}  // namespace dangle
