#include "worker/executor/relay.h"

#include <algorithm>

namespace dangle {
namespace {

constexpr size_t kMostSpares = 4;

}  // namespace

void Relay::begin(std::span<const Step> written, bool allowed) {
  is_spoiled_ = false;
  gain_ = 0;
  relayed_.reset();
  if (!allowed) return;
  Variables owners;
  std::array<Variables, kMaxSteps> sources;  // The reusable results that each was derived from.
  for (const Step& step : written) {
    const Action& action = catalogue_.actions[step.action];
    if (action.role == Role::kExit) {
      relayed_.reset();
      return;
    }
    Variables reached;
    for_each_operand(catalogue_, step, [&](Var var) {
      reached |= sources[var];
      if (owners[var] && (is_drop(action) || model_.may_reconfigure(action)))
        relayed_ &= ~sources[var];
    });
    if (step.result == kNoVar) continue;
    owners[step.result] = catalogue_.types[action.result].dropped_last;
    sources[step.result] = reached.set(step.result, action.reusable);
    relayed_[step.result] = action.reusable;
  }
}

Reference Relay::take(const Step& step) {
  if (spares_.empty() || step.result == kNoVar || !relayed_[step.result]) return {};
  Reference spare = std::move(spares_.back());
  spares_.pop_back();
  --gain_;
  return spare;
}

void Relay::offer(Var var, PyObject* object) {
  if (is_spoiled_ || !relayed_[var] || spares_.size() == kMostSpares || !model_.has_left_nothing())
    return;
  spares_.push_back(Reference::borrow(object));
  ++gain_;
}

}  // namespace dangle
