#include "profiles/mlir/effects.h"

#include <algorithm>
#include <cstdlib>

namespace dangle {

const Handle* Call::operand_of(Family family) const {
  const auto found = std::ranges::find(operands, family, &Handle::family);
  return found == operands.end() ? nullptr : *found;
}

const Choice* Call::choice(std::string_view param) const {
  const int at = action.param_named(param);
  if (at < 0 || action.params[at].is_handle()) return nullptr;
  return &action.params[at].choices[step.args[at]];
}

int Call::number(std::string_view param) const {
  const Choice* chosen = choice(param);
  return chosen ? static_cast<int>(std::strtol(chosen->python.c_str(), nullptr, 10)) : 0;
}

void Call::suspect(Rank rank, std::string_view cause) const {
  if (!commit) forecast.suspects.push_back({rank, {cause}});
}

NodeId at_index(const std::vector<NodeId>& nodes, int index) {
  const int size = static_cast<int>(nodes.size());
  if (index < 0) index += size;
  return index >= 0 && index < size ? nodes[index] : kNoNode;
}

bool effect_accepts(char letter, Family family) {
  switch (letter) {
    case 'c':
      return family == Family::kContext;
    case 'o':
      return family == Family::kOperation || family == Family::kModule;
    case 'r':
      return family == Family::kRegion;
    case 'b':
      return family == Family::kBlock;
    case 'v':
      return family == Family::kValue;
    case 'p':
      return family == Family::kInsertionPoint;
    case 's':
      return family == Family::kSymbolTable;
    case 'n':
      return family == Family::kModule || points_into_ir(family);
    default:
      return true;
  }
}

std::span<const Effect> all_effects() {
  static const std::vector<Effect> effects = [] {
    std::vector<Effect> joined(reading_effects().begin(), reading_effects().end());
    joined.insert(joined.end(), changing_effects().begin(), changing_effects().end());
    return joined;
  }();
  return effects;
}

}  // namespace dangle
