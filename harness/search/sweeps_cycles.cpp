// The sweeps that let objects die in a collection.
#include <algorithm>

#include "search/sweeps.h"

namespace dangle {

bool Sweeps::hang_from_cycle(Scenario& scenario, Var var) const {
  return std::ranges::any_of(cycles_, [&](ActionId id) { return scenario.apply(id, var); });
}

// The collector clears garbage from the oldest on, unless an earlier collection has reached an
// owner only through its part, and so moved it behind that.
void Sweeps::cycle(ActionId action) const {
  const Scenario example = example_of(action);
  std::vector<Var> subjects = example.operands_of(example.last());
  if (example.last().result != kNoVar) subjects.push_back(example.last().result);
  const auto let_die = [&](Scenario scenario, std::span<const Var> dying) {
    size_t hung = 0;
    for (const Var var : dying) hung += hang_from_cycle(scenario, var);
    std::vector<Var> kept = scenario.held();
    std::erase_if(kept, [&](Var var) { return std::ranges::count(dying, var) > 0; });
    scenario.drop_all_but(kept);
    const RunOptions options = watching_last(scenario);
    for (const Var var : subjects)
      if (std::ranges::count(kept, var)) scenario.use_briefly(var, kManyUses);
    if (hung > 0) run_(scenario.program(), options);
  };
  let_die(example, example.held());
  for (const Var& subject : subjects) {
    let_die(example, {&subject, 1});
    Scenario alone = example;
    alone.drop_all_but({&subject, 1});
    let_die(alone, {&subject, 1});
  }
}

// A cycle that the collector cannot see through shows as a leak.
void Sweeps::tie(ActionId action) const {
  Scenario scenario = example_of(action);
  scenario.drop_all_but({});
  run_(scenario.program(), watching_last(scenario, true));
}

}  // namespace dangle
