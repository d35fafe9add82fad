// What the model tells the search of each step: its lifetime features, and its place in the grid.
#include <set>

#include "profiles/mlir/model.h"

namespace dangle {
namespace {

static_assert(kFamilyNames.size() <= kMaxGridHandles && kFates <= kMaxGridDeaths);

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

}  // namespace

void Model::describe(const Step& step, Features& features) const {
  const Action& action = catalogue_.actions[step.action];
  if (action.discovered) features.add('a', step.action);
  for (size_t i = 0; i < action.params.size(); ++i) {
    if (!action.params[i].is_handle()) {
      if (!action.discovered) features.add('c', step.action, i, step.args[i]);
      continue;
    }
    const Handle& handle = world_.handles[step.args[i]];
    const Fate fate = world_.fate_of(handle);
    if (action.discovered) {
      if (fate != Fate::kAlive && fate < Fate::kModuleDropped) features.add('d', step.action);
      continue;
    }
    const bool is_root = handle.node != kNoNode && world_.forest[handle.node].parent == kNoNode;
    features.add('h', step.action, i, handle.family, fate, is_root);
  }
  if (action.discovered) return;
  const size_t effect = effect_index(step.action);
  features.add('i', step.action, step.inside);
  features.add('p', effect, last_change_ ? last_change_ - catalogue_.actions.data() : -1);
  for (const Suspect& suspect : forecast_.suspects)
    if (suspect.rank < Rank::kCall) features.add('s', effect, suspect.hash());
  if (!damage_.empty()) features.add('x', effect, damage_.back().hash());
}

GridPlace Model::place_of(const Step& step, Var operand) const {
  const Handle& handle = world_.handles[operand];
  return {effect_index(step.action), static_cast<size_t>(handle.family),
          static_cast<size_t>(world_.fate_of(handle))};
}

std::vector<GridCell> Model::grid() const {
  std::set<std::pair<size_t, Family>> uses;
  for (size_t id = 0; id < catalogue_.actions.size(); ++id) {
    if (!catalogue_.actions[id].enabled()) continue;
    for (const Param& param : catalogue_.actions[id].params) {
      for (const TypeId type : param.types) uses.emplace(effect_index(id), families_[type]);
      if (!param.is_handle() || !param.types.empty()) continue;
      for (size_t family = 0; family < kFamilyNames.size(); ++family)
        uses.emplace(effect_index(id), static_cast<Family>(family));
    }
  }
  std::vector<GridCell> cells;
  for (const auto& [effect, family] : uses) {
    const auto row = static_cast<size_t>(family);
    for (size_t fate = 0; fate < kFates; ++fate)
      cells.push_back({{effect, row, fate},
                       all_effects()[effect].name,
                       kFamilyNames[row],
                       kFateNames[fate],
                       can_meet(family, static_cast<Fate>(fate))});
  }
  return cells;
}

}  // namespace dangle
