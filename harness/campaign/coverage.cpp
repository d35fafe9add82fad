#include "campaign/coverage.h"

#include <set>

#include "model/model.h"

namespace dangle {
namespace {

bool can_meet(Family family, Fate fate) {
  switch (fate) {
    case Fate::kAlive:
      return true;
    case Fate::kContextDropped:
      return family != Family::kContext;
    case Fate::kArgumentErased:
      return family == Family::kValue;
    case Fate::kCallbackReturned:
      return family == Family::kObject;
    default:
      return points_into_ir(family);
  }
}

void add_grid(Summary& summary, const Catalogue& catalogue, const Tally& tally) {
  const Model model(catalogue);
  std::set<std::pair<size_t, Family>> uses;
  for (size_t id = 0; id < catalogue.actions.size(); ++id) {
    if (!catalogue.actions[id].enabled()) continue;
    for (const Param& param : catalogue.actions[id].params) {
      for (const TypeId type : param.types)
        uses.emplace(model.effect_index(id), model.family_of(type));
      if (!param.is_handle() || !param.types.empty()) continue;
      for (size_t family = 0; family < kFamilyNames.size(); ++family)
        uses.emplace(model.effect_index(id), static_cast<Family>(family));
    }
  }
  for (const auto& [effect, family] : uses) {
    const auto row = static_cast<size_t>(family);
    for (size_t fate = 0; fate < kFates; ++fate) {
      const uint64_t count = tally.grid[effect][row][fate];
      if (count > 0 || can_meet(family, static_cast<Fate>(fate)))
        summary.grid[Cell(kFamilyNames[row], kFateNames[fate], all_effects()[effect].name)] +=
            count;
    }
  }
}

}  // namespace

void add_tally(Tally& total, const Tally& more) {
  total.steps += more.steps;
  total.skipped += more.skipped;
  total.avoided += more.avoided;
  for (size_t effect = 0; effect < kMaxEffects; ++effect)
    for (size_t family = 0; family < kFamilyNames.size(); ++family)
      for (size_t fate = 0; fate < kFates; ++fate)
        total.grid[effect][family][fate] += more.grid[effect][family][fate];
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
