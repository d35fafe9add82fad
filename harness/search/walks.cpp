#include "search/walks.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace dangle {
namespace {

constexpr size_t kMostMoves = 10, kLongestStart = 30, kLastUses = 3, kEagerAlarms = 16;

template <typename Items>
auto any_of_these(const Items& items, Random& random) {
  return items[random.below(items.size())];
}

// The example's own steps made the early variables, and the walk the late ones.
Var any_held(const Scenario& scenario, Random& random) {
  const std::vector<Var> held = scenario.held();
  return held[std::max(random.below(held.size()),
                       random.one_in(2) ? random.below(held.size()) : 0)];
}

}  // namespace

Walks::Walks(const Repertoire& repertoire, const Sweeps& sweeps, Sweeps::Run run)
    : repertoire_(repertoire),
      catalogue_(repertoire.catalogue()),
      sweeps_(sweeps),
      run_(std::move(run)),
      mishaps_(catalogue_.types.size()) {
  for (ActionId id = 0; id < std::ssize(catalogue_.actions); ++id) {
    const Action& action = catalogue_.actions[id];
    if (action.example == kNoExample || !action.enabled() || action.slow || action.fails ||
        action.inherited || action.is_private)
      continue;
    if (action.probe == Probe::kNone && !action.has_body && action.params.empty())
      makers_.push_back(id);
    const bool has_receiver = !action.params.empty() && action.params[0].is_handle();
    if (action.probe == Probe::kNone && !action.has_body && !action.enlarges &&
        (action.changes || action.result != kNoType) &&
        example_program(catalogue_, action.example).size() <= kLongestStart)
      starts_.push_back(action.example);
    if (has_receiver && (action.probe == Probe::kFail || action.probe == Probe::kCycle ||
                         (action.has_body && action.probe != Probe::kOverride)))
      for (TypeId type = 0; type < std::ssize(catalogue_.types); ++type)
        if (catalogue_.accepts(action.params[0], type)) mishaps_[type].push_back(id);
  }
  if (starts_.empty()) return;
  // Full objects have the most parts, so they begin about half of the walks.
  for (size_t at = 0, count = starts_.size(); at < count && !catalogue_.specimens.empty(); ++at)
    starts_.push_back(catalogue_.specimens[at % catalogue_.specimens.size()].example);
}

// A second operand is mostly one that has a history too.
void Walks::call(Scenario& scenario, ActionId action, Var subject, Random& random) const {
  const Action& it = catalogue_.actions[action];
  bool is_made = false;
  for (int tries = it.example == kNoExample || random.one_in(4) ? 0 : 6; tries > 0 && !is_made;
       --tries)
    is_made = scenario.apply_to_pair(action, subject, any_held(scenario, random));
  if (!is_made && !scenario.apply(action, subject)) return;
  if (it.discovered && !it.params.back().is_handle())
    scenario.choose(static_cast<int16_t>(random.below(it.params.back().choices.size())));
}

void Walks::move(Scenario& scenario, Random& random) const {
  const Var var = any_held(scenario, random);
  const TypeId type = scenario.type_of(var);
  const auto call_any = [&](std::span<const ActionId> actions) {
    if (!actions.empty()) call(scenario, any_of_these(actions, random), var, random);
  };
  const size_t kind = random.below(17);
  if (kind == 16) {
    if (!makers_.empty() && !scenario.is_full())
      scenario.add({.action = any_of_these(makers_, random)});
    return;
  }
  if (kind < 4) return call_any(repertoire_.parts_of(type));
  if (kind < 10) return call_any(repertoire_.changes_of(type));
  if (kind < 11) return call_any(repertoire_.uses_of(type));
  if (kind < 13) {
    if (scenario.held().size() > 1) scenario.drop(var);
  } else if (kind < 14) {
    if (const auto takers = repertoire_.takers_of(type); !takers.empty())
      scenario.apply(any_of_these(takers, random), var, 1);
  } else if (!scenario.is_inside()) {
    const size_t before = scenario.program().size();
    call_any(mishaps_[type]);
    if (scenario.program().size() == before || !catalogue_.actions[scenario.last().action].has_body)
      return;
    scenario.set_inside(true);
    for (size_t count = 1 + random.below(3); count > 0; --count) move(scenario, random);
    scenario.set_inside(false);
  }
}

// A handle may point into freed memory and never follow that pointer, so this grows rarer.
void Walks::look_into(const Scenario& history, Var var, const RunOptions& options) {
  const size_t alarms = ++alarms_[std::ranges::find(history.program(), var, &Step::result)->action];
  if (alarms <= kEagerAlarms || alarms % std::bit_floor(alarms / 4) == 0)
    sweeps_.use_in_every_way(history, var, options);
}

void Walks::walk(Random& random) {
  Scenario history(repertoire_, example_program(catalogue_, any_of_these(starts_, random)));
  if (history.held().empty()) return;
  if (random.one_in(3) && history.program().size() <= kLongestStart) history.repeat();
  RunOptions options{.measure = random.one_in(16),
                     .watched_step = static_cast<int16_t>(history.program().size())};
  const size_t moves = 2 + random.below(kMostMoves - 1);
  // A move adds nothing if the type that it drew has no such call.
  for (size_t made = 0, tries = 0; made < moves && tries < 4 * moves; ++tries) {
    const size_t before = history.program().size();
    move(history, random);
    made += history.program().size() > before;
    // Only the watched step is stopped at what it has itself freed.
    if (history.last().inside && history.program().size() > before) {
      const auto outer =
          std::ranges::find(history.program() | std::views::reverse, false, &Step::inside);
      options.watched_step = static_cast<int16_t>(&*outer - history.program().data());
    }
  }
  if (!random.one_in(3)) {
    std::vector<Var> kept = {any_held(history, random)};
    for (const Var var : history.held())
      if (random.one_in(3)) kept.push_back(var);
    history.drop_all_but(kept);
  }

  Scenario used = history;
  const std::vector<Var> held = history.held();
  for (const Var var : held) {
    used.use_briefly(var, kLastUses);
    if (const auto uses = repertoire_.uses_of(used.type_of(var)); !uses.empty() && random.one_in(2))
      used.use(any_of_these(uses, random), var);
  }
  const Trial trial = run_(used.program(), options);
  if (trial.ending != Trial::Ending::kPassed) return;
  for (const Var var : held)
    if (std::ranges::count(trial.dangling, var))
      look_into(history, var, {.watched_step = options.watched_step});
}

}  // namespace dangle
