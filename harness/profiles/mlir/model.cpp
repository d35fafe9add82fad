#include "profiles/mlir/model.h"

#include <algorithm>
#include <charconv>

#include "support/error.h"

namespace dangle {
namespace {

constexpr std::array<std::string_view, 5> kWays = {"child", "value", "operand", "successor", "up"};

// A path is words such as "child:0 value:index up".
std::vector<Hop> parse_path(const Action& action) {
  std::vector<Hop> path;
  for (std::string_view rest = action.path; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const size_t colon = std::min(word.find(':'), word.size());
    const auto way = std::ranges::find(kWays, word.substr(0, colon));
    if (way == kWays.end())
      throw Error("action " + action.name + ": unknown hop '" + std::string(word) +
                  "' in its path");
    Hop hop{static_cast<Hop::Way>(way - kWays.begin())};
    const std::string_view index = word.substr(std::min(colon + 1, word.size()));
    if (int number = 0; std::from_chars(index.begin(), index.end(), number).ec == std::errc())
      hop.index = number;
    path.push_back(hop);
  }
  return path;
}

}  // namespace

Model::Model(const Catalogue& catalogue) : catalogue_(catalogue) {
  for (const Type& type : catalogue.types) {
    const auto family = std::ranges::find(kFamilyNames, type.family);
    if (family == kFamilyNames.end())
      throw Error("type " + type.name + ": unknown family '" + type.family + "'");
    if (type.name == "Capsule") capsule_ = std::ssize(families_);
    if (type.name == "Operation") operation_ = std::ssize(families_);
    families_.push_back(static_cast<Family>(family - kFamilyNames.begin()));
  }
  for (const Action& action : catalogue.actions) rules_.push_back(rule_for(action));
  world_.handles.reserve(kMaxSteps);  // Operands point into it.
}

Model::Rule Model::rule_for(const Action& action) const {
  const std::span<const Effect> effects = all_effects();
  const auto effect = std::ranges::find(effects, action.effect, &Effect::name);
  if (effect == effects.end())
    throw Error("action " + action.name + ": unknown effect '" + action.effect + "'");
  std::string_view wanted = effect->takes;
  for (const Param& param : action.params) {
    if (!param.is_handle() || wanted.empty()) continue;
    const auto fits = [&](TypeId type) { return effect_accepts(wanted[0], families_[type]); };
    if (wanted[0] != '*' && (param.types.empty() || !std::ranges::all_of(param.types, fits))) break;
    wanted.remove_prefix(1);
  }
  if (!wanted.empty())
    throw Error("action " + action.name + ": the effect '" + action.effect +
                "' does not fit what it takes; see docs/actions.md");
  return {&*effect, parse_path(action)};
}

void Model::reset() {
  world_.forest.clear();
  world_.handles.clear();
  world_.epochs.clear();
  world_.version = 0;
  world_.lost_track = cycles_may_linger_ = false;
  damage_.clear();
  last_change_ = nullptr;
  last_death_ = Fate::kAlive;
  callback_ = nullptr;
}

bool Model::exists(Var var) const {
  return static_cast<size_t>(var) < world_.handles.size() && world_.handles[var].held;
}

size_t Model::held() const { return std::ranges::count(world_.handles, true, &Handle::held); }

// For an action that takes a context. One that makes IR, a type or the like only reads it.
bool Model::may_reconfigure(const Action& action) const {
  if (action.discovered) return action.changes || action.api[0].starts_with("ir.Context.");
  if (action.result == kNoType) return !action.total && !action.has_body;
  return families_[action.result] == Family::kObject;
}

size_t Model::effect_index(ActionId action) const {
  return rules_[action].effect - all_effects().data();
}

void Model::abandon(Var var) {
  world_.handles[var].held = false;
  world_.lost_track = true;
}

void Model::gather(const Step& step) {
  operands_.clear();
  for_each_operand(catalogue_, step, [&](Var var) { operands_.push_back(&world_.handles[var]); });
}

void Model::run_effect(const Step& step, bool commit) {
  const Action& action = catalogue_.actions[step.action];
  static const Handle blank;
  result_ = blank;
  result_.type = action.result;
  if (action.result != kNoType) result_.family = families_[action.result];
  if (!operands_.empty()) {
    const Handle& source = *operands_[0];
    result_.source = static_cast<Var>(&source - world_.handles.data());
    result_.context = source.context;
    if (source.context >= 0)
      result_.epoch = points_into_ir(source.family) ? source.epoch : world_.epochs[source.context];
  }
  known_nodes_ = world_.forest.size();
  const Rule& rule = rules_[step.action];
  Call call{world_, world_.forest, action, rule.path, step, operands_, commit, forecast_, result_};
  rule.effect->run(call);
}

void Model::suspect_operand(const Handle& handle) {
  std::vector<Suspect>& suspects = forecast_.suspects;
  if (handle.origin) return suspects.push_back(*handle.origin);
  const bool is_op = handle.family == Family::kOperation;
  std::string_view kind = kFamilyNames[static_cast<int>(handle.family)];
  if (handle.family == Family::kObject || handle.type == capsule_)
    kind = catalogue_.types[handle.type].name;
  const auto add = [&](Rank rank, std::string_view what, Fate fate) {
    suspects.push_back(
        {rank, {what, " after ", kFateNames[static_cast<int>(fate)]}, rank == Rank::kDeadOperand});
  };
  // A binding checks each kind of handle after an erase in code of its own, so each is a cause.
  // Its other ways of losing IR are mended in one place, or in one more for operations.
  switch (const Fate fate = world_.fate_of(handle)) {
    case Fate::kAlive:
      break;
    case Fate::kSymbolErased:
      add(Rank::kDeadOperand, kind, is_op ? fate : Fate::kErased);
      break;
    case Fate::kPassRun:
    case Fate::kMapCleared:
      add(Rank::kDeadOperand, is_op ? kind : "part of an op", fate);
      break;
    case Fate::kModuleDropped:
    case Fate::kOwnerDropped:
      add(Rank::kLostOwner, "child", fate);
      break;
    case Fate::kContextDropped:
      add(Rank::kUnusual, points_into_ir(handle.family) ? "IR" : kind, fate);
      break;
    default:
      add(Rank::kDeadOperand, kind, fate);
  }
  if (handle.family == Family::kObject && handle.source != kNoVar) {
    const Handle& source = world_.handles[handle.source];
    if (!source.held && source.family == Family::kObject)
      suspects.push_back(
          {Rank::kLostOwner, {kind, " after ", catalogue_.types[source.type].name, " dropped"}});
  }
}

void Model::suspect_circumstances(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  const Effect& effect = *rules_[step.action].effect;
  std::vector<Suspect>& suspects = forecast_.suspects;
  const auto has_rank = [&](Rank rank) {
    return std::ranges::count(suspects, rank, &Suspect::rank) > 0;
  };
  const auto is_foreign = [&](const Handle* operand) {
    return operand->context >= 0 && operands_[0]->context >= 0 &&
           operand->context != operands_[0]->context;
  };
  if (!has_rank(Rank::kDamage) && !effect.runs_passes() && !action.total &&
      std::ranges::any_of(operands_, is_foreign))
    suspects.push_back({Rank::kDamage, {"objects of two Contexts mixed"}});
  if (callback_ && effect.change != Change::kNone && effect.mark != Mark::kCreate)
    suspects.push_back({Rank::kDamage,
                        {effect.change == Change::kDestroys ? "IR destroyed" : "IR edited",
                         " inside a callback of ",
                         callback_->runs_passes()         ? "a pass"
                         : callback_->mark == Mark::kWalk ? "a walk"
                                                          : "a diagnostic"}});
  if (action.traverses && operands_[0]->node != kNoNode &&
      !world_.forest.outside_references(world_.forest.root(operands_[0]->node)).empty())
    suspects.push_back({Rank::kUnusual, {"traversal of IR that refers to another tree"}});

  if (const std::optional<Suspect> own = own_suspect(action))
    suspects.push_back(*own);
  else if (effect
               .runs_passes())  // Whatever made the IR that it trips over, the fault is the pass's.
    suspects.push_back({Rank::kAction, {"call of a pass"}});
  else if (!last_change_ && last_death_ != Fate::kAlive)
    suspects.push_back(
        {Rank::kAction, {action.name, " after ", kFateNames[static_cast<int>(last_death_)]}});
  else if (!last_change_)
    suspects.push_back({Rank::kAction, {"call of ", action.name}});
  else
    suspects.push_back({Rank::kCall,
                        {action.traverses ? std::string_view("traversal") : action.name, " after ",
                         last_change_->name}});
}

// A handle may have relied on the one that it was made from, although that owns nothing.
void Model::suspect_dropped_sources(const Action& action) {
  if (is_drop(action) || own_suspect(action)) return;
  for (const Handle* operand : operands_) {
    if (operand->source == kNoVar || world_.handles[operand->source].held) continue;
    const Suspect suspect{
        Rank::kCall,
        {catalogue_.types[operand->type].name, " after ",
         catalogue_.types[world_.handles[operand->source].type].name, " dropped"}};
    forecast_.suspects.push_back(suspect);
  }
}

const Forecast& Model::forecast(const Step& step) {
  forecast_.suspects.clear();
  forecast_.succeeds = true;
  forecast_.reading = {};
  gather(step);
  if (!is_drop(catalogue_.actions[step.action]))
    for (const Handle* operand : operands_) suspect_operand(*operand);
  run_effect(step, false);
  forecast_.edits_blindly =
      rules_[step.action].effect->change != Change::kNone &&
      std::ranges::any_of(operands_, [&](const Handle* operand) {
        return operand->node != kNoNode && world_.forest[operand->node].opaque;
      });
  suspect_circumstances(step);
  suspect_dropped_sources(catalogue_.actions[step.action]);
  return forecast_;
}

void Model::bind_result(const Step& step, const void* object) {
  if (step.result == kNoVar || !object) return;
  const bool needs_node = points_into_ir(result_.family) || result_.family == Family::kModule;
  if (needs_node && result_.node == kNoNode) {
    result_.node = world_.forest.add_root(result_.context);
    world_.forest[result_.node].opaque = world_.lost_track = true;
  }
  if (!needs_node) result_.node = kNoNode;
  for (const Suspect& suspect : forecast_.suspects)
    if (needs_node && suspect.rank == Rank::kDeadOperand) result_.origin = suspect;
  result_.held = true;
  result_.took_ownership = result_.family == Family::kOperation && result_.node >= known_nodes_ &&
                           world_.forest[result_.node].parent == kNoNode;
  result_.object = object;
  result_.version = world_.version;
  world_.handles.resize(std::max<size_t>(world_.handles.size(), step.result + 1));
  world_.handles[step.result] = result_;
}

void Model::enter_body(const Step& step, const void* argument) {
  const Action& action = catalogue_.actions[step.action];
  if (action.argument.empty()) return;
  forecast(step);
  const Effect& effect = *rules_[step.action].effect;
  if (effect.mark == Mark::kWalk || effect.mark == Mark::kNamedPass)
    for (NodeId id = 0; id < world_.forest.size(); ++id)
      if (world_.forest[id].opaque && world_.forest.contains(operands_[0]->node, id))
        world_.lost_track = true;  // Which op this call visits is anyone's guess.
  bind_result(step, argument);
  if (!step.inside) callback_ = &effect;
}

void Model::leave_body() { callback_ = nullptr; }

std::optional<Violation> Model::record(const Step& step, const Observation& seen) {
  const Action& action = catalogue_.actions[step.action];
  const Effect& effect = *rules_[step.action].effect;
  if (action.has_body) forecast(step);
  if (std::optional<Violation> violation = judge(step, seen)) return violation;
  cycles_may_linger_ = action.role != Role::kCollect && (cycles_may_linger_ || !action.observes);
  if (effect.mark == Mark::kLend && exists(step.result)) world_.handles[step.result].expired = true;

  // A pass that fails may have run in part, and a body may have failed after its step's effect.
  if (!seen.returned && !effect.runs_passes()) return std::nullopt;
  if (!seen.returned || (callback_ && callback_->runs_passes() && effect.change != Change::kNone))
    world_.lost_track = true;

  const bool changes = effect.change != Change::kNone;
  for (const Suspect& suspect : forecast_.suspects) {
    if (suspect.rank == Rank::kDamage || (changes && suspect.rank == Rank::kUnusual) ||
        (effect.mark == Mark::kUnknown && suspect.rank == Rank::kCall))
      damage_.push_back(suspect);
    // A bad call that was let through, or an edit through a dead handle, stays the likeliest cause
    // of whatever follows.
    if (suspect.rank == Rank::kBadCall || (changes && suspect.rank <= Rank::kLostOwner))
      damage_.push_back({Rank::kDamage, suspect.words, suspect.misuse});
    if (suspect.rank <= Rank::kDamage && !catalogue_.promises.guarded) world_.lost_track = true;
    if (changes && suspect.rank == Rank::kDeadOperand) world_.lost_track = true;
  }
  if (changes) {
    if (forecast_.edits_blindly) world_.lost_track = true;
    last_change_ = &action;
    ++world_.version;
  }
  if (action.argument.empty() || changes) run_effect(step, true);
  if (!operands_.empty() && (effect.change == Change::kDestroys || is_drop(action))) {
    const NodeId node = operands_[effect.mark == Mark::kEraseSymbol]->node;
    if (node != kNoNode && world_.forest[node].fate != Fate::kAlive)
      last_death_ = world_.forest[node].fate;
  }
  if (!action.argument.empty()) return std::nullopt;
  bind_result(step, seen.object);
  return exists(step.result) ? judge_identity(step.result) : std::nullopt;
}

}  // namespace dangle
