#include "search/sweeps.h"

#include <algorithm>

#include "search/groups.h"
#include "search/schedule.h"

namespace dangle {
namespace {

using Ending = Trial::Ending;

constexpr size_t kChangesOfArgument = 6;
constexpr size_t kMostAliases = 3;
constexpr size_t kFullUses = 12000;  // For each type, divided by the number of actions.
constexpr int kFailuresToLeaveOut = 3;

}  // namespace

Sweeps::Sweeps(const Repertoire& repertoire, Run run)
    : repertoire_(repertoire),
      catalogue_(repertoire.catalogue()),
      run_(std::move(run)),
      changes_(changes_of_specimens()),
      own_failures_(catalogue_.actions.size()),
      full_uses_(catalogue_.types.size()) {
  const Groups groups(catalogue_);
  Schedule schedule;
  std::vector<Task> all;
  const auto add = [&](Sweep sweep, int subject, const Action& about, const std::string& likeness) {
    schedule.add(about.is_new ? 0 : about.inherited ? 2 : 1, likeness);
    all.push_back({sweep, subject});
    own_size_ += about.is_new || !about.inherited;
  };
  const auto entry_of = [&](const Action& it) {
    return it.api.empty() ? it.name : groups.pattern_of_entry(it.api[0]);
  };
  const auto add_actions = [&](Sweep sweep, double delay, const auto& applies) {
    schedule.begin_sweep(delay);
    for (ActionId id = 0; id < std::ssize(catalogue_.actions); ++id) {
      const Action& action = catalogue_.actions[id];
      if (action.example != kNoExample && action.enabled() && applies(action))
        add(sweep, id, action, entry_of(action));
    }
  };
  const auto of_kind = [](Probe probe) {
    return [probe](const Action& it) { return it.probe == probe; };
  };
  const auto is_plain = [](const Action& it) { return it.probe == Probe::kNone && !it.fails; };
  const auto handles = [](const Action& it) {
    return std::ranges::count_if(it.params, &Param::is_handle);
  };

  // It finds the most for its cost.
  add_actions(&Sweeps::orphan, -0.5, [&](const Action& it) {
    return is_plain(it) && it.result != kNoType && (handles(it) > 0 || it.lends || it.discovered);
  });
  add_actions(&Sweeps::argument, 0, [&](const Action& it) {
    return is_plain(it) && handles(it) > (it.result == kNoType) &&
           (it.changes || it.result != kNoType);
  });
  schedule.begin_sweep(0);
  for (int at = 0; at < std::ssize(changes_); ++at) {
    const Action& change = catalogue_.actions[changes_[at].action];
    add(&Sweeps::invalidate, at, change, entry_of(change));
  }
  add_actions(&Sweeps::construct, 0.5, of_kind(Probe::kConstruct));
  add_actions(&Sweeps::reenter, 0.5,
              [](const Action& it) { return it.has_body && it.probe != Probe::kOverride; });
  add_actions(&Sweeps::alias, 0.5,
              [&](const Action& it) { return is_plain(it) && it.changes && handles(it) == 2; });
  add_actions(&Sweeps::override_methods, 1, of_kind(Probe::kOverride));
  add_actions(&Sweeps::control, 1, [](const Action& it) { return it.probe == Probe::kNone; });
  for (ActionId id = 0; id < std::ssize(catalogue_.actions); ++id)
    if (catalogue_.actions[id].probe == Probe::kCycle) cycles_.push_back(id);
  add_actions(&Sweeps::cycle, 1, [&](const Action& it) {
    return !cycles_.empty() && is_plain(it) &&
           (it.result != kNoType || (it.changes && handles(it) > 1));
  });
  add_actions(&Sweeps::tie, 1.5, of_kind(Probe::kTie));
  add_actions(&Sweeps::recall, 2, [&](const Action& it) {
    return is_plain(it) && it.discovered && it.result != kNoType && handles(it) > 0 && !it.has_body;
  });
  add_actions(&Sweeps::fail, 1.5, of_kind(Probe::kFail));
  add_actions(&Sweeps::refuse, 2.5, of_kind(Probe::kRefuse));
  add_actions(&Sweeps::race, 1, of_kind(Probe::kRace));
  for (const size_t at : schedule.order()) probes_.push_back(all[at]);
}

void Sweeps::run_probe(size_t number) const {
  (this->*probes_[number].sweep)(probes_[number].subject);
}

// An action that was made for a sweep has one parameter with choices, which comes last.
int16_t Sweeps::choices_of(ActionId action) const {
  const Action& it = catalogue_.actions[action];
  return it.discovered && !it.params.empty() ? std::max<size_t>(it.params.back().choices.size(), 1)
                                             : 1;
}

Scenario Sweeps::example_of(ActionId action, int16_t choice) const {
  Scenario example(repertoire_, example_program(catalogue_, catalogue_.actions[action].example));
  if (choice > 0) example.choose(choice);
  return example;
}

bool Sweeps::use_in_every_way(const Scenario& start, Var subject, RunOptions options) const {
  const TypeId type = start.type_of(subject);
  const std::span<const ActionId> uses = first(repertoire_.uses_of(type), kMostUses),
                                  takers = repertoire_.takers_of(type);
  size_t detours = 0, next = 0;
  do {
    Scenario scenario = start;
    std::vector<size_t> ends;  // Of each use's steps.
    const size_t begin = next;
    for (; next < uses.size() + takers.size() && (!scenario.is_full() || next == begin); ++next) {
      const ActionId use = next < uses.size() ? uses[next] : takers[next - uses.size()];
      if (own_failures_[use] < kFailuresToLeaveOut) {
        if (next < uses.size())
          scenario.use(use, subject);
        else
          scenario.apply(use, subject, 1);
      }
      ends.push_back(scenario.program().size());
    }
    const Trial trial = run_(scenario.program(), options);
    if (trial.shows_hazard_of(start.program())) return true;
    const size_t made =
        std::ranges::find(start.program(), subject, &Step::result) - start.program().begin();
    if (made < trial.outcomes.size() && trial.outcomes[made] != StepState::kReturned) return false;
    // A use that fails by itself must not hide those after it.
    if (trial.fails_between(0, scenario.program().size())) {
      if (trial.step < start.program().size() || ++detours > kMostDetours) return false;
      own_failures_[scenario.program()[trial.step].action] += trial.ending == Ending::kOther;
      next = begin + (std::ranges::upper_bound(ends, trial.step) - ends.begin()) + 1;
    }
  } while (next < uses.size() + takers.size());
  return false;
}

// In a large API, most handles are of a few types, and own what they point to. Once a type has had
// its share, a handle gets every use only if it can be seen to point into freed memory.
bool Sweeps::use_if_suspect(const Scenario& start, Var subject, RunOptions options) const {
  if (full_uses_[start.type_of(subject)]++ * catalogue_.actions.size() < kFullUses)
    return use_in_every_way(start, subject, options);
  Scenario scenario = start;
  scenario.use_briefly(subject, kBriefUses);
  const Trial trial = run_(scenario.program(), options);
  if (trial.shows_hazard_of(start.program())) return true;
  const bool is_cut_short = trial.fails_between(start.program().size(), scenario.program().size());
  return (trial.is_blind || is_cut_short || std::ranges::count(trial.dangling, subject)) &&
         use_in_every_way(start, subject, options);
}

// An empty object takes other paths, such as the one that returns a default.
void Sweeps::call_before_filling(const Scenario& example, Var receiver) const {
  const Program& steps = example.program();
  const auto filling = std::find_if(steps.begin(), steps.end() - 1, [&](const Step& it) {
    return catalogue_.actions[it.action].changes && it.args[0] == receiver;
  });
  Scenario scenario(repertoire_, Program(steps.begin(), filling));
  if (filling + 1 != steps.end() && scenario.apply(steps.back().action, receiver))
    run_(scenario.program(), watching_last(scenario, true));
}

// The example alone, again and again: it fails, or a count drifts.
void Sweeps::control(ActionId action) const {
  Scenario scenario = example_of(action);
  const Action& call = catalogue_.actions[action];
  run_(scenario.program(), watching_last(scenario, !call.fails && !call.slow));
  if (scenario.operands_of(scenario.last()).empty()) {
    // The module may remember an object that has died, and go to it for the next.
    if (call.result == kNoType || call.fails || call.slow) return;
    const Step again = scenario.last();
    scenario.drop_all_but({});
    scenario.use_briefly(scenario.add(again), kBriefUses);
    run_(scenario.program(), {});
    return;
  }
  const Var receiver = scenario.operands_of(scenario.last())[0];
  if (call.discovered && !call.fails && !call.slow) call_before_filling(scenario, receiver);
  if (!(call.changes || call.fails)) return;
  // One call may do damage that only the next one meets.
  scenario.apply(action, receiver);
  const RunOptions options = watching_last(scenario);
  scenario.use_briefly(receiver, 2 * kBriefUses);
  run_(scenario.program(), options);
}

// The argument is a part of the receiver, which the call may move or free before it has read it.
void Sweeps::alias(ActionId action) const {
  const Scenario example = example_of(action);
  const Var receiver = example.operands_of(example.last())[0];
  size_t tried = 0;
  for (const ActionId giver : first(repertoire_.parts_of(example.type_of(receiver)), kMostParts)) {
    if (catalogue_.actions[giver].changes) continue;
    Scenario scenario = example;
    // A container grows by leaps, so only some of the calls move anything.
    for (int round = 0; round < 5; ++round) {
      if (!scenario.apply(giver, receiver) ||
          !scenario.apply_to_pair(action, receiver, scenario.last().result))
        break;
      const Trial trial = run_(scenario.program(), watching_last(scenario));
      if (trial.fails_between(example.program().size(), scenario.program().size() - 1)) break;
      if (trial.ending != Ending::kPassed) return;
      tried += round == 0;
    }
    if (tried == kMostAliases) return;
  }
}

void Sweeps::orphan(ActionId action) const {
  Scenario scenario = example_of(action);
  const Var kept = scenario.last().result;
  const Scenario whole = scenario;
  scenario.drop_all_but({&kept, 1});
  if (use_if_suspect(scenario, kept, watching_last(whole))) return;
  // The other way round: the result may have been given a reference that its source needs.
  const std::vector<Var> operands = whole.operands_of(whole.last());
  if (operands.empty()) return;
  scenario = whole;
  scenario.apply(action, operands[0]);
  scenario.drop_all_but({operands.data(), 1});
  scenario.use(action, operands[0]);
  scenario.use_briefly(operands[0], kBriefUses);
  run_(scenario.program(), {});
}

void Sweeps::argument(ActionId action) const {
  const Scenario example = example_of(action);
  const std::vector<Var> operands = example.operands_of(example.last());
  const Action& call = catalogue_.actions[action];
  const bool has_receiver = call.params[0].name == "self" || !call.discovered;
  std::vector<Var> holders;
  if (has_receiver && call.changes && operands.size() > 1) holders.push_back(operands[0]);
  if (call.result != kNoType && operands.size() > has_receiver)
    holders.push_back(example.last().result);
  for (const Var holder : holders) {
    std::vector kept = {holder};
    for (Var var = has_receiver ? operands[0] : kNoVar; var != kNoVar; var = example.source_of(var))
      kept.push_back(var);
    Scenario scenario = example;
    scenario.drop_all_but(kept);
    if (use_if_suspect(scenario, holder, watching_last(example))) continue;
    for (const Var given : std::span(operands).subspan(has_receiver)) {
      for (const ActionId change :
           first(repertoire_.changes_of(example.type_of(given)), kChangesOfArgument)) {
        scenario = example;
        if (!catalogue_.actions[change].frees || !scenario.apply(change, given)) continue;
        const RunOptions options = watching_last(scenario);
        // A list may have been all that kept its items alive.
        kept.push_back(given);
        scenario.drop_all_but(kept);
        kept.pop_back();
        const Trial trial = run_(scenario.program(), options);
        if (trial.is_blind || std::ranges::count(trial.dangling, holder))
          use_in_every_way(scenario, holder);
      }
    }
  }
  // An argument may point back to what it was put in, which may also take it back and free it.
  if (!has_receiver || !call.changes || operands.size() < 2 || operands[1] == operands[0]) return;
  Scenario scenario = example;
  scenario.drop_all_but({&operands[1], 1});
  if (use_if_suspect(scenario, operands[1], watching_last(example))) return;
  for (const ActionId change :
       first(repertoire_.changes_of(example.type_of(operands[0])), kChangesOfArgument)) {
    scenario = example;
    scenario.apply(change, operands[0]);
    scenario.use_briefly(operands[1], kBriefUses);
    run_(scenario.program(), {});
  }
}

void Sweeps::construct(ActionId action) const {
  bool has_bad_use = false;
  for (int16_t choice = 0; choice < choices_of(action); ++choice) {
    const Scenario scenario = example_of(action, choice);
    const RunOptions options = watching_last(scenario);
    // One way to a bad use is enough, but another choice may fail in the destructor.
    if (has_bad_use)
      run_(scenario.program(), options);
    else
      has_bad_use = use_in_every_way(scenario, scenario.last().result, options);
  }
}

void Sweeps::fail(ActionId action) const {
  for (int16_t choice = 0; choice < choices_of(action); ++choice) {
    Scenario scenario = example_of(action, choice);
    const std::vector<Var> operands = scenario.operands_of(scenario.last());
    const size_t call = scenario.program().size() - 1;
    const RunOptions options = watching_last(scenario);
    const Trial trial = run_(scenario.program(), watching_last(scenario, true));
    // A callback that is only stored gives its unwelcome answer to some later call.
    if (const Var holder = scenario.holder(); catalogue_.actions[action].deferred &&
                                              trial.ending == Ending::kPassed && holder != kNoVar) {
      if (trial.outcomes[call] == StepState::kReturned)
        use_in_every_way(scenario, holder, {.measure = true});
      continue;
    }
    if (trial.ending != Ending::kPassed || operands.empty()) continue;
    // A call that raised may have left its receiver half changed.
    const bool has_raised = trial.outcomes[call] == StepState::kRaised;
    if (catalogue_.actions[action].changes) {
      if (has_raised && use_in_every_way(scenario, operands[0], options)) return;
      fail_under_parts(action, choice);
    } else if (has_raised && use_if_suspect(scenario, operands[0], options)) {
      return;
    }
    if (has_raised && operands.size() == 1) continue;
    for (const Var operand : operands) scenario.use_briefly(operand, 2 * kBriefUses);
    run_(scenario.program(), options);
  }
}

// The first choice makes the two calls in turn. What fails then is no race.
void Sweeps::race(ActionId action) const {
  if (run_(example_of(action).program(), {}).ending == Ending::kPassed)
    run_(example_of(action, 1).program(), {.batched = false});
}

void Sweeps::refuse(ActionId action) const {
  for (int16_t choice = choices_of(action); choice-- > 0;) {
    Scenario scenario = example_of(action, choice);
    const bool is_whole = choice + 1 == choices_of(action);
    const RunOptions options = watching_last(scenario);
    if (is_whole &&
        run_(scenario.program(), watching_last(scenario, true)).ending == Ending::kHazard)
      return;
    const std::vector<Var> operands = scenario.operands_of(scenario.last());
    if (is_whole || operands.empty() || !catalogue_.actions[action].changes) continue;
    scenario.use_briefly(operands[0], 2 * kBriefUses);
    if (run_(scenario.program(), options).ending == Ending::kHazard) return;
  }
}

}  // namespace dangle
