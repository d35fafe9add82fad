#include "search/coverage.h"

#include <set>

#include "ownership/ownership.h"

namespace dangle {
namespace {

void add_grid(Summary& summary, const Catalogue& catalogue, const Tally& tally) {
  for (const GridCell& cell : make_ownership(catalogue)->grid()) {
    const uint64_t count = tally.grid[cell.place.use][cell.place.handle][cell.place.death];
    if (count > 0 || cell.is_possible)
      summary.grid[Cell(cell.handle, cell.death, cell.use)] += count;
  }
}

}  // namespace

void add_tally(Tally& total, const Tally& more) {
  total.steps += more.steps;
  total.skipped += more.skipped;
  total.avoided += more.avoided;
  for (size_t use = 0; use < kMaxGridUses; ++use)
    for (size_t handle = 0; handle < kMaxGridHandles; ++handle)
      for (size_t death = 0; death < kMaxGridDeaths; ++death)
        total.grid[use][handle][death] += more.grid[use][handle][death];
  for (size_t action = 0; action < kMaxActions; ++action)
    total.reached[action] |= more.reached[action];
}

void add_to_summary(Summary& summary, const Catalogue& catalogue, const Tally& tally) {
  summary.steps += tally.steps;
  summary.skipped_steps += tally.skipped;
  summary.avoided_steps += tally.avoided;
  add_grid(summary, catalogue, tally);

  std::set<std::string> reached(summary.api_reached.begin(), summary.api_reached.end());
  summary.switched_off.clear();
  for (size_t id = 0; id < catalogue.actions.size(); ++id) {
    const Action& action = catalogue.actions[id];
    if (tally.reached[id]) reached.insert(action.api.begin(), action.api.end());
    if (!action.enabled()) summary.switched_off[action.name] = action.missing;
  }
  if (catalogue.api.empty()) return;
  summary.api_reached.clear();
  summary.api_not_reached.clear();
  for (const std::string& name : catalogue.api)
    (reached.contains(name) ? summary.api_reached : summary.api_not_reached).push_back(name);
}

}  // namespace dangle
