// The model as an oracle: where what the binding did contradicts what it promises.
#include <algorithm>

#include "profiles/mlir/model.h"

namespace dangle {
namespace {

using Form = Check::Form;

std::string literal(const Reading& reading) {
  if (const int64_t* number = std::get_if<int64_t>(&reading)) return std::to_string(*number);
  return python_string(std::get<std::string_view>(reading));
}

Suspect after(std::string_view symptom, Fate death) {
  if (death == Fate::kAlive) return {Rank::kDeadOperand, {symptom}};
  return {Rank::kDeadOperand, {symptom, " after ", kFateNames[static_cast<int>(death)]}};
}

}  // namespace

// Whether the handle has to work.
bool Model::is_sure(const Handle& handle) const {
  if (handle.origin || (handle.node != kNoNode && world_.forest[handle.node].opaque)) return false;
  const Fate fate = world_.fate_of(handle);
  return fate == Fate::kAlive || fate == Fate::kContextDropped ||
         (catalogue_.promises.guarded && fate >= Fate::kModuleDropped);
}

std::optional<Violation> Model::judge(const Step& step, const Observation& seen) const {
  const Action& action = catalogue_.actions[step.action];
  if (world_.lost_track || callback_) return std::nullopt;

  if (action.reads && seen.returned && !operands_.empty() && !operands_[0]->origin) {
    const Handle& handle = *operands_[0];
    const Fate fate = world_.fate_of(handle);
    const bool destroyed = handle.node != kNoNode && world_.forest.is_destroyed(handle.node);
    // Other builds let a handle live on if the pass happened to spare its object.
    if ((destroyed && (fate != Fate::kPassRun || catalogue_.promises.guarded)) ||
        (fate == Fate::kMapCleared && handle.family == Family::kOperation))
      return Violation{"stale-handle",
                       {.form = Form::kRaises, .message = "a dead handle was accepted"},
                       forecast_.suspects[0]};
  }
  if (!std::ranges::all_of(operands_, [&](const Handle* handle) { return is_sure(*handle); }))
    return std::nullopt;

  if (action.total && seen.refused && forecast_.succeeds)
    return Violation{"stale-handle",
                     {.form = Form::kReturns, .message = "a live handle was refused"},
                     after("live handle refused", last_death_)};

  const Reading& expected = forecast_.reading;
  if (!seen.returned || std::holds_alternative<std::monostate>(expected) ||
      seen.reading == expected)
    return std::nullopt;
  Check check{.form = Form::kEquals, .python = literal(expected)};
  if (action.role != Role::kCount) {
    check.message = "the IR changed by itself";
    return Violation{"wrong-result", check, after("IR changed by itself", last_death_)};
  }
  if (cycles_may_linger_) return std::nullopt;
  check.message = "objects outlive every reference to them";
  return Violation{"leak", check, std::nullopt};
}

std::optional<Violation> Model::judge_identity(Var var) const {
  const auto is_operation = [&](const Handle& handle) {
    return handle.held && handle.type == operation_ && !handle.origin &&
           !world_.forest[handle.node].opaque;
  };
  const Handle& made = world_.handles[var];
  if (!catalogue_.promises.identity || world_.lost_track || callback_ || !is_operation(made) ||
      !is_sure(made))
    return std::nullopt;
  for (Var other = 0; other < var; ++other) {
    const Handle& older = world_.handles[other];
    if (!is_operation(older)) continue;
    if (older.node == made.node && is_sure(older) && older.object != made.object)
      return Violation{"wrong-result",
                       {.form = Form::kSame, .other = other, .message = "one op has two objects"},
                       after("identity lost", last_death_)};
    if (older.node != made.node && older.object == made.object)
      return Violation{
          "stale-handle",
          {.form = Form::kDistinct, .other = other, .message = "an old handle names a new op"},
          after("stale entry in the live map", world_.fate_of(older))};
  }
  return std::nullopt;
}

}  // namespace dangle
