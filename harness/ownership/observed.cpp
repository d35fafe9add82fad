#include "ownership/observed.h"

#include <algorithm>

namespace dangle {
namespace {

constexpr int kDeepestSource = 4;
constexpr std::array<std::string_view, 2> kUses = {"read", "change"};
constexpr std::array<std::string_view, 4> kDeaths = {"alive", "owner dropped", "argument dropped",
                                                     "owner changed"};
constexpr std::array<std::string_view, 7> kHandles = {"object", "list",      "iterator", "buffer",
                                                      "method", "exception", "argument"};

size_t kind_of(const Type& type) {
  return (std::ranges::find(kHandles, type.family) - kHandles.begin()) % kHandles.size();
}

}  // namespace

std::string_view ObservedOwnership::name_of(ActionId action) const {
  const Action& named = catalogue_.actions[action];
  return named.api.empty() ? named.name : named.api[0];
}

bool ObservedOwnership::exists(Var var) const {
  return static_cast<size_t>(var) < handles_.size() && handles_[var].held;
}

size_t ObservedOwnership::held() const { return std::ranges::count(handles_, true, &Handle::held); }

// A source is older than what is made from it, so this ends.
bool ObservedOwnership::descends_from(Var var, Var ancestor) const {
  return std::ranges::any_of(handles_[var].ties, [&](const Tie& tie) {
    return tie.is_source &&
           (tie.other == ancestor || (tie.other > ancestor && descends_from(tie.other, ancestor)));
  });
}

ObservedOwnership::State ObservedOwnership::state_of(Var var) const {
  if (handles_[var].changed_by) return State::kSourceChanged;
  for (const Tie& tie : handles_[var].ties)
    if (!handles_[tie.other].held)
      return tie.is_source ? State::kSourceDropped : State::kArgumentDropped;
  return State::kAlive;
}

void ObservedOwnership::suspect(Var var, int depth) {
  const Handle& handle = handles_[var];
  if (handle.changed_by && depth == 0)
    forecast_.suspects.push_back(
        {Rank::kLostOwner,
         {catalogue_.types[handle.type].name, " after ", name_of(*handle.changed_by)}});
  for (const Tie& tie : handle.ties) {
    if (!handles_[tie.other].held)
      forecast_.suspects.push_back(
          {Rank::kLostOwner,
           {tie.is_source ? "result of " : "argument of ", name_of(tie.action),
            tie.is_source ? " after its source was dropped" : " dropped"}});
    if (tie.is_source && depth < kDeepestSource) suspect(tie.other, depth + 1);
  }
}

const Forecast& ObservedOwnership::forecast(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  forecast_.suspects.clear();
  if (!is_drop(action)) for_each_operand(catalogue_, step, [&](Var var) { suspect(var, 0); });
  forecast_.suspects.push_back(
      own_suspect(action).value_or(Suspect{Rank::kAction, {"call of ", action.name}}));
  return forecast_;
}

void ObservedOwnership::bind_result(const Step& step) {
  handles_.resize(std::max<size_t>(handles_.size(), step.result + 1));
  Handle& result = handles_[step.result] = {true, catalogue_.actions[step.action].result};
  for_each_operand(catalogue_, step,
                   [&](Var var) { result.ties.push_back({var, step.action, true}); });
}

void ObservedOwnership::enter_body(const Step& step, const void* argument) {
  if (argument && step.result != kNoVar) bind_result(step);
}

std::optional<Violation> ObservedOwnership::record(const Step& step, const Observation& seen) {
  const Action& action = catalogue_.actions[step.action];
  if (is_drop(action)) {
    handles_[step.args[0]].held = false;
    return std::nullopt;
  }
  Var receiver = kNoVar;
  for_each_operand(catalogue_, step, [&](Var var) {
    if (receiver == kNoVar)
      receiver = var;
    else if (action.changes && var != receiver)
      handles_[receiver].ties.push_back({var, step.action, false});
  });
  if (action.changes && receiver != kNoVar)
    for (size_t var = receiver + 1; var < handles_.size(); ++var)
      if (descends_from(var, receiver)) handles_[var].changed_by = step.action;
  if (seen.object && step.result != kNoVar && action.argument.empty()) bind_result(step);
  return std::nullopt;
}

void ObservedOwnership::describe(const Step& step, Features& features) const {
  features.add('a', step.action);
  for_each_operand(catalogue_, step, [&](Var var) {
    if (const State state = state_of(var); state != State::kAlive)
      features.add('h', handles_[var].type, state, catalogue_.actions[step.action].changes);
  });
}

GridPlace ObservedOwnership::place_of(const Step& step, Var operand) const {
  return {catalogue_.actions[step.action].changes,
          kind_of(catalogue_.types[handles_[operand].type]),
          static_cast<size_t>(state_of(operand))};
}

std::vector<GridCell> ObservedOwnership::grid() const {
  std::vector<GridCell> cells;
  for (size_t handle = 0; handle < kHandles.size(); ++handle) {
    const bool exists = std::ranges::count(catalogue_.types, handle, kind_of) > 0;
    for (size_t use = 0; use < kUses.size(); ++use)
      for (size_t death = 0; death < kDeaths.size(); ++death)
        cells.push_back(
            {{use, handle, death}, kUses[use], kHandles[handle], kDeaths[death], exists});
  }
  return cells;
}

}  // namespace dangle
