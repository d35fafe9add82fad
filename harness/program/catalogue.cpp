#include "program/catalogue.h"

#include <algorithm>

namespace dangle {

int Action::param_named(std::string_view param) const {
  const auto found = std::ranges::find(params, param, &Param::name);
  return found == params.end() ? -1 : static_cast<int>(found - params.begin());
}

void Catalogue::index() {
  by_name_.clear();
  drop = collect = forget = std::nullopt;
  counts.clear();
  for (ActionId id = 0; id < std::ssize(actions); ++id) {
    const Action& action = actions[id];
    by_name_.emplace(action.name, id);
    if (!action.enabled()) continue;
    if (action.role == Role::kDrop && !drop) drop = id;
    if (action.role == Role::kCollect && !collect) collect = id;
    if (action.role == Role::kCount) counts.push_back(id);
    if (action.forgets && !forget) forget = id;
  }
}

std::optional<ActionId> Catalogue::find(std::string_view name) const {
  const auto found = by_name_.find(std::string(name));
  if (found == by_name_.end()) return std::nullopt;
  return found->second;
}

bool Catalogue::is_a(TypeId type, TypeId base) const {
  while (type != kNoType && type != base) type = types[type].base;
  return type != kNoType;
}

bool Catalogue::accepts(const Param& param, TypeId type) const {
  return param.is_handle() &&
         (param.types.empty() ||
          std::ranges::any_of(param.types, [&](TypeId base) { return is_a(type, base); }));
}

}  // namespace dangle
