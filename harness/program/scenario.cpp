#include "program/scenario.h"

#include <algorithm>
#include <set>

namespace dangle {
namespace {

constexpr size_t kReadsOfAResult = 2, kMostTakers = 12;

int handle_param(const Action& action, size_t skipped) {
  for (size_t at = 0; at < action.params.size(); ++at)
    if (action.params[at].is_handle() && skipped-- == 0) return static_cast<int>(at);
  return -1;
}

bool is_usable(const Action& action) {
  const bool needs_nothing = action.discovered && action.params.size() == 1;
  return action.enabled() && action.role == Role::kCall && action.probe == Probe::kNone &&
         action.weight > 0 && !action.fails && !action.slow && !action.is_private &&
         !action.has_body &&
         (action.example != kNoExample || (needs_nothing && action.changes) ||
          (needs_nothing && action.result == kNoType && action.cause.empty()));
}

// A constructor or a setter may undo the very state that the other uses are to meet.
bool starts_afresh(const Action& action) {
  const auto has = [&](std::string_view text) {
    return action.python.find(text) != std::string::npos;
  };
  return action.changes && action.result == kNoType && (has(".__init__(") || has(" = "));
}

// The first action of each entry point comes before the second of any.
void spread(const Catalogue& catalogue, std::vector<ActionId>& actions, auto rank) {
  std::vector<std::tuple<decltype(rank(Action())), size_t, ActionId>> keyed;
  std::multiset<std::string_view> seen;
  for (const ActionId id : actions) {
    const Action& action = catalogue.actions[id];
    const std::string_view entry = action.api.empty() ? action.name : action.api[0];
    keyed.emplace_back(rank(action), seen.count(entry), id);
    seen.insert(entry);
  }
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, actions.begin(),
                         [](const auto& each) { return std::get<2>(each); });
}

}  // namespace

Repertoire::Repertoire(const Catalogue& catalogue)
    : catalogue_(catalogue),
      uses_(catalogue.types.size()),
      changes_(uses_),
      parts_(uses_),
      takers_(uses_) {
  std::vector<std::vector<TypeId>> subtypes(catalogue.types.size());
  for (TypeId type = 0; type < std::ssize(catalogue.types); ++type)
    for (TypeId base = type; base != kNoType; base = catalogue.types[base].base)
      subtypes[base].push_back(type);
  for (ActionId id = 0; id < std::ssize(catalogue.actions); ++id) {
    const Action& action = catalogue.actions[id];
    if (!is_usable(action)) continue;
    for (size_t skipped = 0; skipped < 2 && handle_param(action, skipped) >= 0; ++skipped) {
      for (const TypeId base : action.params[handle_param(action, skipped)].types) {
        for (const TypeId type : subtypes[base]) {
          if (skipped > 0) {
            if (takers_[type].size() < kMostTakers) takers_[type].push_back(id);
            continue;
          }
          uses_[type].push_back(id);
          if (action.changes) changes_[type].push_back(id);
          if (action.result != kNoType) parts_[type].push_back(id);
        }
      }
    }
  }
  // What is only lent to a callback has no specimen, and so its written uses have no example.
  for (const Action& lender : catalogue.actions) {
    if (lender.argument.empty() || lender.result == kNoType) continue;
    std::vector<ActionId>& uses = uses_[lender.result];
    if (std::ranges::any_of(uses, [&](ActionId id) { return !catalogue.actions[id].discovered; }))
      continue;
    for (ActionId id = 0; id < std::ssize(catalogue.actions); ++id)
      if (const Action& it = catalogue.actions[id];
          !it.discovered && it.enabled() && it.role == Role::kCall && !it.has_body &&
          it.params.size() == 1 && it.params[0].types == std::vector{lender.result})
        uses.push_back(id);
  }
  for (size_t type = 0; type < uses_.size(); ++type) {
    spread(catalogue, uses_[type], [](const Action& it) {
      return 2 * (it.changes + starts_afresh(it)) + (it.params.size() > 1);
    });
    spread(catalogue, changes_[type], [](const Action& it) { return !it.frees; });
    spread(catalogue, parts_[type],
           [](const Action& it) { return 2 * it.changes + (handle_param(it, 1) >= 0); });
  }
}

Scenario::Scenario(const Repertoire& repertoire, const Program& start)
    : repertoire_(&repertoire),
      catalogue_(&repertoire.catalogue()),
      scope_(*catalogue_),
      program_(start) {
  for (const Step& step : program_) scope_.add(step);
}

std::vector<Var> Scenario::operands_of(const Step& step) const {
  std::vector<Var> operands;
  for_each_operand(*catalogue_, step, [&](Var var) { operands.push_back(var); });
  return operands;
}

std::vector<Var> Scenario::held() const {
  std::vector<Var> held;
  for (Var var = 0; var < scope_.size(); ++var)
    if (scope_.holds(var)) held.push_back(var);
  return held;
}

Var Scenario::source_of(Var var) const {
  const std::vector<Var> operands = operands_of(*std::ranges::find(program_, var, &Step::result));
  return operands.empty() ? kNoVar : operands[0];
}

Var Scenario::holder() const {
  if (last().result != kNoVar) return last().result;
  const std::vector<Var> operands = operands_of(last());
  return operands.empty() ? kNoVar : operands[0];
}

Var Scenario::add(Step step) {
  step.inside = inside_;
  step.result = catalogue_->actions[step.action].result == kNoType ? kNoVar : scope_.size();
  scope_.add(step);
  program_.push_back(step);
  return step.result;
}

bool Scenario::apply(ActionId id, Var subject, size_t skipped) {
  const Action& action = catalogue_->actions[id];
  const int place = handle_param(action, skipped);
  if (is_full() || place < 0 || !scope_.holds(subject) ||
      !catalogue_->accepts(action.params[place], type_of(subject)))
    return false;
  Program example = example_program(*catalogue_, action.example);
  if (handle_param(action, 1) < 0) {
    Step step = example.empty() ? Step{.action = id} : example.back();
    step.args[place] = subject;
    add(step);
    return true;
  }
  // The example's other operands are made again, from the subject where they came from its like.
  const Var replaced = example.back().args[place];
  std::vector<Var> renamed(example.size(), kNoVar);
  std::vector<bool> is_needed(example.size()), is_kept(example.size());
  renamed[replaced] = subject;
  for (const Step& step : example) {
    const TypeId type = catalogue_->actions[step.action].result;
    for (Var var = 0;
         var < scope_.size() && type != kNoType && catalogue_->types[type].dropped_last; ++var)
      if (scope_.holds(var) && type_of(var) == type && renamed[step.result] == kNoVar)
        renamed[step.result] = var;
  }
  for (size_t at = example.size(); at-- > 0;) {
    const Step& step = example[at];
    const std::vector<Var> operands = operands_of(step);
    const bool fills =
        catalogue_->actions[step.action].changes && !operands.empty() && is_needed[operands[0]];
    is_kept[at] =
        at + 1 == example.size() || fills || (step.result != kNoVar && is_needed[step.result]);
    for (const Var var : operands)
      is_needed[var] = is_needed[var] || (is_kept[at] && renamed[var] == kNoVar);
  }
  Scenario longer = *this;
  for (size_t at = 0; at < example.size(); ++at) {
    if (!is_kept[at]) continue;
    Step step = example[at];
    for_each_operand(*catalogue_, step, [&](Var& var) { var = renamed[var]; });
    Step checked = step;
    checked.result = step.result == kNoVar ? kNoVar : longer.scope_.size();
    if (!longer.scope_.type_error(checked).empty() || catalogue_->actions[step.action].has_body)
      return false;
    const Var made = longer.add(step);
    if (step.result != kNoVar && renamed[step.result] == kNoVar) renamed[step.result] = made;
  }
  *this = std::move(longer);
  return true;
}

bool Scenario::apply_to_pair(ActionId id, Var first, Var second) {
  const Action& action = catalogue_->actions[id];
  if (is_full() || handle_param(action, 1) < 0 || handle_param(action, 2) >= 0) return false;
  Step step = catalogue_->examples[action.example].step;
  step.args[handle_param(action, 0)] = first;
  step.args[handle_param(action, 1)] = second;
  step.result = action.result == kNoType ? kNoVar : scope_.size();
  if (!scope_.type_error(step).empty()) return false;
  add(step);
  return true;
}

void Scenario::choose(int16_t choice) {
  program_.back().args[catalogue_->actions[last().action].params.size() - 1] = choice;
}

Var Scenario::repeat() {
  const Var offset = scope_.size();
  for (Step step : Program(program_)) {
    for_each_operand(*catalogue_, step, [&](Var& var) { var += offset; });
    add(step);
  }
  return offset;
}

void Scenario::use(ActionId action, Var subject) {
  if (apply(action, subject) && last().result != kNoVar)
    use_briefly(last().result, kReadsOfAResult);
}

// One that gives no handle has had to read something.
void Scenario::use_briefly(Var subject, size_t most) {
  std::vector<ActionId> reads, others;
  for (const ActionId id : repertoire_->uses_of(type_of(subject))) {
    const Action& action = catalogue_->actions[id];
    if (action.changes || handle_param(action, 1) >= 0) break;
    (action.result == kNoType ? reads : others).push_back(id);
  }
  const size_t stride = std::max<size_t>(reads.size() / most, 1);
  for (size_t at = 0; at < reads.size() && at / stride < most; at += stride)
    apply(reads[reads.size() - 1 - at], subject);
  // An iterator, say, is read only through what it gives.
  if (most > 0 && reads.size() < most && !others.empty() && apply(others.back(), subject) &&
      most > 1)
    use_briefly(last().result, most - 1);
}

void Scenario::drop_all_but(std::span<const Var> kept) {
  for (const bool dropped_last : {false, true})
    for (Var var = scope_.size(); var-- > 0;)
      if (scope_.holds(var) && !std::ranges::count(kept, var) &&
          catalogue_->types[type_of(var)].dropped_last == dropped_last)
        drop(var);
  collect();
}

Program with_any_probe(const Repertoire& repertoire, const Program& program, Random& random) {
  constexpr int kDeepestPart = 3, kUses = 4, kMostChanges = 3;
  Scenario scenario(repertoire, program);
  const std::vector<Var> held = scenario.held();
  if (held.empty()) return program;
  const auto apply_any = [&](std::span<const ActionId> actions, Var var) {
    return !actions.empty() && scenario.apply(actions[random.below(actions.size())], var);
  };
  // A call may remember what it gave, through several changes.
  if (const Var var = held[random.below(held.size())];
      random.one_in(4) && apply_any(repertoire.parts_of(scenario.type_of(var)), var)) {
    const Step call = scenario.last();
    for (size_t count = 1 + random.below(kMostChanges); count > 0; --count) {
      const Var changed = random.one_in(2) ? var : call.result;
      apply_any(repertoire.changes_of(scenario.type_of(changed)), changed);
    }
    scenario.drop_all_but(held);
    scenario.use(call.action, var);
    return scenario.program();
  }
  Var subject = random.one_in(2) ? held.back() : held[random.below(held.size())];
  for (size_t depth = random.below(kDeepestPart); depth > 0; --depth)
    if (apply_any(repertoire.parts_of(scenario.type_of(subject)), subject))
      subject = scenario.last().result;
  Var owner = scenario.source_of(subject);
  while (owner != kNoVar && scenario.source_of(owner) != kNoVar && random.one_in(2))
    owner = scenario.source_of(owner);
  if (owner == kNoVar || random.one_in(4)) owner = held[random.below(held.size())];
  if (random.one_in(3) || !apply_any(repertoire.changes_of(scenario.type_of(owner)), owner))
    scenario.drop_all_but({&subject, 1});
  scenario.use_briefly(subject, 2);
  const std::span<const ActionId> uses = repertoire.uses_of(scenario.type_of(subject));
  for (int count = 0; count < kUses && !uses.empty(); ++count)
    scenario.use(uses[random.below(uses.size())], subject);
  return scenario.program();
}

}  // namespace dangle
