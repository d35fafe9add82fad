// The sweeps that run steps from inside a call.
#include <algorithm>
#include <set>

#include "search/sweeps.h"

namespace dangle {
namespace {

constexpr size_t kChangesInBody = 8, kReadsInBody = 16, kMostTriggers = 6;

}  // namespace

// Each reads, drops or changes the operands of the last step, its result or their owner.
std::vector<Scenario> Sweeps::with_each_body(const Scenario& start) const {
  std::vector<Var> subjects = start.operands_of(start.last());
  if (!subjects.empty() && start.source_of(subjects[0]) != kNoVar)
    subjects.push_back(start.source_of(subjects[0]));
  const Var kept = start.holder();
  if (start.last().result != kNoVar)
    subjects.insert(subjects.begin() + std::min<size_t>(subjects.size(), 1), kept);
  std::vector<Scenario> scenarios;
  const auto add = [&](const auto& write_body) {
    Scenario scenario = start;
    scenario.set_inside(true);
    if (!write_body(scenario)) return;
    scenario.set_inside(false);
    scenarios.push_back(std::move(scenario));
  };
  add([&](Scenario& it) {
    it.drop_all_but({&kept, 1});
    return true;
  });
  // The call may have left its receiver half changed for the moment.
  add([&](Scenario& it) {
    if (!subjects.empty()) it.use_briefly(subjects[0], kReadsInBody);
    return it.program().size() > start.program().size();
  });
  for (size_t at = 0; at < subjects.size(); ++at)
    for (const ActionId change :
         first(repertoire_.changes_of(start.type_of(subjects[at])), kChangesInBody / (at / 2 + 1)))
      add([&](Scenario& it) {
        if (!it.apply(change, subjects[at])) return false;
        // What the change has let go of may be held by nothing else.
        if (it.held().size() > subjects.size()) it.drop_all_but(subjects);
        return true;
      });
  return scenarios;
}

// The body waits for a later call, so first those are looked for that set it off.
void Sweeps::reenter_later(const Scenario& start,
                           const std::vector<std::function<void(Scenario&)>>& triggers) const {
  const std::vector<Scenario> bodies = with_each_body(start);
  Scenario harmless = start;
  harmless.set_inside(true);
  harmless.collect();
  harmless.set_inside(false);
  for (size_t next = 0, found = 0, detours = 0; next < triggers.size() && found < kMostTriggers;) {
    Scenario scenario = harmless;
    std::vector<int> ends;
    const size_t begin = next;
    for (; next < triggers.size() && (!scenario.is_full() || next == begin); ++next) {
      // What one call gave must not keep alive what the next lets go of.
      const std::vector<Var> before = scenario.held();
      triggers[next](scenario);
      for (const Var var : scenario.held())
        if (!std::ranges::count(before, var)) scenario.drop(var);
      ends.push_back(std::ssize(scenario.program()));
    }
    const auto trigger_of = [&](int step) {
      return begin + (std::ranges::upper_bound(ends, step) - ends.begin());
    };
    const Trial trial = run_(scenario.program(), {});
    const int ran_in = trial.body_ran_in;
    if (ran_in >= 0 && ran_in < std::ssize(start.program())) return;
    if (ran_in < 0 || ran_in >= ends.back()) {
      // A call that fails by itself must not hide those after it.
      if (trial.fails_between(harmless.program().size(), ends.back()) && ++detours <= kMostDetours)
        next = trigger_of(static_cast<int>(trial.step)) + 1;
      continue;
    }
    const size_t trigger = trigger_of(ran_in);
    for (Scenario each : bodies) {
      triggers[trigger](each);
      run_(each.program(), watching_last(each));
    }
    next = trigger + 1;
    ++found;
  }
}

void Sweeps::reenter(ActionId action) const {
  for (int16_t choice = 0; choice < choices_of(action); ++choice) {
    const Scenario start = example_of(action, choice);
    const std::vector<Var> operands = start.operands_of(start.last());
    const Var subject = start.holder();
    for (Scenario& scenario : with_each_body(start)) {
      if (subject != kNoVar) scenario.use_briefly(subject, kBriefUses);
      const Trial trial = run_(scenario.program(), watching_last(start));
      if (trial.ending == Trial::Ending::kPassed &&
          trial.body_ran_in + 1 != std::ssize(start.program()))
        break;
    }
    if (!catalogue_.actions[action].deferred || subject == kNoVar) continue;
    std::vector<std::function<void(Scenario&)>> triggers;
    for (const Var var : std::set{subject, operands.empty() ? subject : operands[0]})
      for (const ActionId use : first(repertoire_.uses_of(start.type_of(var)), kMostUses))
        triggers.emplace_back([use, var](Scenario& it) { it.apply(use, var); });
    reenter_later(start, triggers);
  }
}

void Sweeps::override_methods(ActionId action) const {
  const Scenario start = example_of(action);
  const Var subject = start.last().result;
  std::vector<std::function<void(Scenario&)>> triggers;
  for (const ActionId taker : repertoire_.takers_of(start.type_of(subject))) {
    // The taker may keep the native part of the instance, and let its Python part die.
    Scenario scenario = start;
    if (!scenario.apply(taker, subject, 1)) continue;
    const Var holder = scenario.holder();
    scenario.drop_all_but({&holder, 1});
    use_in_every_way(scenario, holder);
    triggers.emplace_back([taker, subject](Scenario& it) { it.apply(taker, subject, 1); });
  }
  reenter_later(start, triggers);
}

}  // namespace dangle
