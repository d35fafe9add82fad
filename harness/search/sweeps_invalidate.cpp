// The sweeps that change an object while its parts are held, or remembered.
#include <algorithm>
#include <ranges>
#include <set>

#include "search/sweeps.h"

namespace dangle {
namespace {

constexpr size_t kMostChanges = 48, kMostHandovers = 4, kMostMerges = 3, kPartsOfAPart = 2;
constexpr size_t kChangesBetweenCalls = 8;
constexpr int kMostFalseAlarms = 3, kMostFailedTakings = 2;

// It changes an object by another of the same type, as `+=`, `update` and `swap` do.
bool is_merge(const Catalogue& catalogue, const Action& action, TypeId type) {
  return std::ranges::count_if(action.params, &Param::is_handle) == 2 &&
         std::ranges::all_of(action.params, [&](const Param& it) {
           return !it.is_handle() || catalogue.accepts(it, type);
         });
}

}  // namespace

// The likeliest change of every specimen comes before the second of any.
std::vector<Sweeps::Change> Sweeps::changes_of_specimens() const {
  std::multimap<size_t, Change> ranked;
  for (int at = 0; at < std::ssize(catalogue_.specimens); ++at) {
    const TypeId type =
        Scenario(repertoire_, example_program(catalogue_, catalogue_.specimens[at].example))
            .type_of(catalogue_.specimens[at].var);
    size_t rank = 0, handovers = 0;
    for (const ActionId change : first(repertoire_.changes_of(type), kMostChanges))
      ranked.insert({rank++, {at, type, change, false}});
    for (const ActionId taker : repertoire_.takers_of(type))
      if (catalogue_.actions[taker].changes && handovers++ < kMostHandovers)
        ranked.insert({rank++, {at, type, taker, true}});
  }
  const auto changes = std::views::values(ranked);
  return {changes.begin(), changes.end()};
}

std::vector<Sweeps::Part> Sweeps::take_parts(Scenario& scenario, Var owner,
                                             std::span<const ActionId> givers) const {
  std::vector<Part> parts;
  std::set<TypeId> opened;
  for (const ActionId giver : givers) {
    if ((catalogue_.actions[giver].frees && !parts.empty()) ||
        scenario.program().size() > Scenario::kLongest / 2 || !scenario.apply(giver, owner))
      continue;
    const Var part = parts.emplace_back(Part{scenario.last().result, {giver}}).var;
    if (!opened.insert(scenario.type_of(part)).second) continue;
    for (const ActionId inner : first(repertoire_.parts_of(scenario.type_of(part)), kPartsOfAPart))
      if (!catalogue_.actions[inner].changes && scenario.apply(inner, part))
        parts.push_back({scenario.last().result, {giver, inner}});
  }
  return parts;
}

// Whether the change was made, and returned.
bool Sweeps::change_under_parts(const Scenario& start, Var owner, ActionId change,
                                const MakeChange& make_change) const {
  std::vector<ActionId> givers;
  for (const ActionId giver : first(repertoire_.parts_of(start.type_of(owner)), kMostParts)) {
    const auto failed = failed_takings_.find({giver, start.last().action});
    if (failed == failed_takings_.end() || failed->second < kMostFailedTakings)
      givers.push_back(giver);
  }
  return change_under_parts(start, owner, change, make_change, givers);
}

bool Sweeps::change_under_parts(const Scenario& start, Var owner, ActionId change,
                                const MakeChange& make_change,
                                std::span<const ActionId> givers) const {
  Scenario held = start;
  const std::vector<Part> parts = take_parts(held, owner, givers);
  const size_t taken = held.program().size();
  RunOptions options;
  if (parts.empty() || !make_change(held, options)) return false;
  Scenario used = held;
  for (const Part& part : parts) used.use_briefly(part.var, 2);
  Trial trial = run_(used.program(), options);
  // A getter with a bug of its own must not hide the others. The step that fails may only be its
  // victim, so the getters are halved.
  if (trial.fails_between(start.program().size(), taken)) {
    if (givers.size() == 1) {
      ++failed_takings_[{givers[0], start.last().action}];
      return false;
    }
    const size_t half = givers.size() / 2;
    const bool returned = change_under_parts(start, owner, change, make_change, givers.first(half));
    return change_under_parts(start, owner, change, make_change, givers.subspan(half)) || returned;
  }
  // The first part to fail must not hide the others.
  if (trial.ending != Trial::Ending::kPassed && trial.step >= held.program().size())
    trial = run_(held.program(), options);
  // A trial has no outcomes once the run has been told to stop.
  const StepState outcome = options.watched_step < std::ssize(trial.outcomes)
                                ? trial.outcomes[options.watched_step]
                                : StepState::kNotRun;
  // One part, such as a view, may forbid the change, and so must be tried by itself.
  const bool was_refused = outcome == StepState::kRaised;
  std::set<TypeId> tried;
  for (const Part& part : parts) {
    const bool is_suspect = trial.is_blind || was_refused
                                ? catalogue_.actions[change].frees && part.route.size() == 1
                                : std::ranges::count(trial.dangling, part.var) > 0;
    if (!is_suspect || !tried.insert(held.type_of(part.var)).second) continue;
    Scenario scenario = start;
    Var var = owner;
    for (const ActionId giver : part.route)
      var = scenario.apply(giver, var) ? scenario.last().result : kNoVar;
    if (var == kNoVar) continue;
    // The owner must count such parts: the end of a second one must not lift the ban.
    const std::vector<Var> one = scenario.held();
    if (was_refused && scenario.apply(part.route[0], owner)) scenario.drop_all_but(one);
    int& false_alarms = false_alarms_[{change, part.route.back()}];
    if (false_alarms < kMostFalseAlarms && make_change(scenario, options))
      false_alarms += !use_in_every_way(scenario, var);
  }
  return outcome == StepState::kReturned;
}

// A change that fails, or that is given an odd value, may skip what protects the parts.
void Sweeps::fail_under_parts(ActionId action, int16_t choice) const {
  const Scenario example = example_of(action, choice);
  const Program& steps = example.program();
  const Scenario start(repertoire_, Program(steps.begin(), steps.end() - 1));
  change_under_parts(start, example.operands_of(example.last())[0], action,
                     [&](Scenario& it, RunOptions& options) {
                       if (it.is_full()) return false;
                       it.add(example.last());
                       options = watching_last(it);
                       return true;
                     });
}

// A call may remember what it gave. That is then changed and dropped, and the call made again.
void Sweeps::recall(ActionId action) const {
  const Scenario example = example_of(action);
  const Var receiver = example.operands_of(example.last())[0], result = example.last().result;
  std::vector<Var> kept;
  for (Var var = receiver; var != kNoVar; var = example.source_of(var)) kept.push_back(var);
  const Action& call = catalogue_.actions[action];
  // Of the forms of one entry point, only the first that ran may have been seen to store.
  const bool stores = example.operands_of(example.last()).size() == 1 &&
                      std::ranges::any_of(catalogue_.actions, [&](const Action& it) {
                        return it.changes && it.probe == Probe::kNone && it.api == call.api;
                      });
  const auto changes_of = [&](Var var) {
    return first(repertoire_.changes_of(example.type_of(var)),
                 stores ? 3 * kChangesBetweenCalls : kChangesBetweenCalls);
  };
  const auto passes_after_any_change = [&](const Scenario& start) {
    for (const Var var : {result, receiver}) {
      for (const ActionId change : changes_of(var)) {
        Scenario scenario = start;
        if (!scenario.apply(change, var)) continue;
        const RunOptions options = watching_last(scenario);
        scenario.drop_all_but(kept);
        scenario.use(action, receiver);
        // A change that fails by itself says nothing of the others.
        if (const Trial trial = run_(scenario.program(), options);
            trial.ending != Trial::Ending::kPassed &&
            !trial.fails_between(start.program().size(), options.watched_step + 1))
          return false;
      }
    }
    return true;
  };
  if (!passes_after_any_change(example) || !stores) return;
  // It was seen to store something. A first change may hide that from the second, as a new name
  // does.
  for (const ActionId change : changes_of(result))
    if (Scenario scenario = example;
        scenario.apply(change, result) && !passes_after_any_change(scenario))
      return;
}

void Sweeps::invalidate(int number) const {
  const auto [specimen, type, change, hands_over] = changes_[number];
  const Var owner = catalogue_.specimens[specimen].var;
  const Scenario start(repertoire_,
                       example_program(catalogue_, catalogue_.specimens[specimen].example));
  const auto make_change = [&](Scenario& it, RunOptions& options) {
    const std::vector<Var> before = it.held();
    if (!it.apply(change, owner, hands_over)) return false;
    options = watching_last(it);
    if (hands_over) it.drop_all_but(before);
    return true;
  };
  const bool frees = catalogue_.actions[change].frees;
  RunOptions options;
  if (Scenario alone = start; frees) {
    alone.use_briefly(owner, kManyUses);  // A read may fill a cache that the change forgets.
    alone.drop_all_but(start.held());
    if (make_change(alone, options)) use_if_suspect(alone, owner, options);
  }
  // A part, such as a transaction, may change its whole, and so the other parts.
  if (const Var whole = start.source_of(owner); frees && whole != kNoVar && !hands_over)
    change_under_parts(start, whole, change, make_change);
  if (!change_under_parts(start, owner, change, make_change) || !frees || hands_over) return;

  // A merge may refuse a stranger, and have nothing to do for an equal. So it gets a changed twin.
  Scenario twins = start;
  const Var twin = twins.repeat() + owner;
  if (!twins.apply(change, twin)) return;
  std::set<std::vector<std::string>> merges;
  for (const ActionId merge : repertoire_.changes_of(type)) {
    const Action& action = catalogue_.actions[merge];
    if (merges.size() < kMostMerges && is_merge(catalogue_, action, type) &&
        merges.insert(action.api).second)
      change_under_parts(twins, owner, merge, [&](Scenario& it, RunOptions& watching) {
        if (!it.apply_to_pair(merge, owner, twin)) return false;
        watching = watching_last(it);
        return true;
      });
  }
}

}  // namespace dangle
