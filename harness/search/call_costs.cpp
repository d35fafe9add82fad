#include "search/call_costs.h"

namespace dangle {
namespace {

constexpr double kCostlySeconds = 0.001;
constexpr uint8_t kRemembered = 16;  // Samples. A call may be dear only while a cache is cold.

}  // namespace

void CallCosts::learn(const Step& step, double seconds) {
  // A drop pays for what other calls made, and no program can do without a reusable result.
  const Action& action = catalogue_.actions[step.action];
  if (action.role != Role::kCall || action.reusable || action.slow) return;
  Mean& mean = means_[hash_call(catalogue_, step) % means_.size()];
  if (mean.samples < kRemembered) ++mean.samples;
  mean.seconds += (static_cast<float>(seconds) - mean.seconds) / static_cast<float>(mean.samples);
}

bool CallCosts::is_costly(const Step& step) const {
  return means_[hash_call(catalogue_, step) % means_.size()].seconds > kCostlySeconds;
}

}  // namespace dangle
