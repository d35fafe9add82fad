#include "worker/executor/relay.h"

#include <algorithm>

namespace dangle {
namespace {

constexpr size_t kMostSpares = 4;

}  // namespace

bool Relay::is_plain_context(const Step& step) const {
  return catalogue_.actions[step.action].name == "context.new";
}

// For an action that takes a context. One that makes IR, a type or the like only reads it.
bool Relay::may_reconfigure(const Action& action) const {
  if (action.discovered) return action.api[0].starts_with("ir.Context.");
  if (action.result == kNoType) return !action.total && !action.has_body;
  return model_.family_of(action.result) == Family::kObject;
}

void Relay::begin(std::span<const Step> written, bool allowed) {
  may_take_ = may_keep_ = allowed;
  gain_ = 0;
  plain_contexts_.reset();
  std::bitset<kMaxSteps> contexts;
  for (const Step& step : written) {
    const Action& action = catalogue_.actions[step.action];
    bool takes_context = false;
    for_each_operand(catalogue_, step, [&](Var var) { takes_context |= contexts[var]; });
    if ((takes_context && is_drop(action)) || action.effect == "exit") may_take_ = false;
    if (!may_take_ || (takes_context && may_reconfigure(action))) may_keep_ = false;
    if (step.result == kNoVar) continue;
    contexts[step.result] = model_.family_of(action.result) == Family::kContext;
    plain_contexts_[step.result] = is_plain_context(step);
  }
}

Reference Relay::take(const Step& step) {
  if (!may_take_ || spares_.empty() || !is_plain_context(step)) return {};
  Reference spare = std::move(spares_.back());
  spares_.pop_back();
  --gain_;
  return spare;
}

void Relay::offer(Var var, PyObject* object) {
  if (!may_keep_ || !plain_contexts_[var] || spares_.size() == kMostSpares ||
      model_.world().lost_track || !model_.damage().empty())
    return;
  spares_.push_back(Reference::borrow(object));
  ++gain_;
}

}  // namespace dangle
