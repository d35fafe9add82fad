#include "worker/executor/relay.h"

#include <algorithm>

namespace dangle {
namespace {

constexpr size_t kMostSpares = 4;

}  // namespace

void Relay::begin(std::span<const Step> written, bool allowed) {
  may_take_ = may_keep_ = allowed;
  gain_ = 0;
  reusable_.reset();
  std::bitset<kMaxSteps> owners;
  for (const Step& step : written) {
    const Action& action = catalogue_.actions[step.action];
    bool takes_owner = false;
    for_each_operand(catalogue_, step, [&](Var var) { takes_owner |= owners[var]; });
    if ((takes_owner && is_drop(action)) || action.role == Role::kExit) may_take_ = false;
    if (!may_take_ || (takes_owner && model_.may_reconfigure(action))) may_keep_ = false;
    if (step.result == kNoVar) continue;
    owners[step.result] = catalogue_.types[action.result].dropped_last;
    reusable_[step.result] = action.reusable;
  }
}

Reference Relay::take(const Step& step) {
  if (!may_take_ || spares_.empty() || !catalogue_.actions[step.action].reusable) return {};
  Reference spare = std::move(spares_.back());
  spares_.pop_back();
  --gain_;
  return spare;
}

void Relay::offer(Var var, PyObject* object) {
  if (!may_keep_ || !reusable_[var] || spares_.size() == kMostSpares || !model_.has_left_nothing())
    return;
  spares_.push_back(Reference::borrow(object));
  ++gain_;
}

}  // namespace dangle
