#include "profiles/mlir/places.h"

#include <algorithm>

#include "diagnose/ancestry.h"

namespace dangle {
namespace {

constexpr int kLevelsPerOp = 3, kDeepest = 64;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// Within an op; -1 for a handle that is no op, region or block.
int level_of(Family family) {
  return family == Family::kOperation ? 0
         : family == Family::kRegion  ? 1
         : family == Family::kBlock   ? 2
                                      : -1;
}

bool is_ir(const SeenObject& object) {
  return family_of(object) == Family::kModule || points_into_ir(family_of(object));
}

const SeenObject* source_of(const Facts& facts, const SeenObject& object) {
  const SeenCall* maker = facts.call(object.made_in);
  const bool is_new = is_one_of(last_word(object.giver), {"create", "clone", "parse"});
  for (const ObjectId id : maker ? maker->operands : object.sources) {
    const SeenObject* source = facts.object(id);
    if (source && source != &object && is_ir(*source) &&
        (!is_new || family_of(*source) == Family::kInsertionPoint))
      return source;
  }
  return nullptr;
}

IrPlace place_at(const Facts& facts, const SeenObject& object, int depth) {
  const Family family = family_of(object);
  const SeenObject* source =
      family == Family::kModule || depth == kDeepest ? nullptr : source_of(facts, object);
  if (!source) return {object.id, 0, family == Family::kModule};
  IrPlace place = place_at(facts, *source, depth + 1);
  const int wanted = level_of(family);
  const std::string_view member = last_word(object.giver);
  if (wanted < 0 || is_one_of(member, {"operation", "opview", "__init__", "detach_from_parent",
                                       "create_before", "create_after"}))
    return place;
  const int step = is_one_of(member, {"parent", "owner", "block", "region"}) ? -1 : 1;
  if (family_of(*source) != Family::kValue) place.level += step;
  while ((place.level % kLevelsPerOp + kLevelsPerOp) % kLevelsPerOp != wanted) place.level += step;
  return place;
}

}  // namespace

bool is_from_mlir(std::string_view name) {
  return name.starts_with("_mlir.") || name.find("._mlir.") != name.npos ||
         name.find("_mlirExecutionEngine.") != name.npos;
}

Family family_of(const SeenObject& object) {
  if (!is_from_mlir(object.type)) return Family::kObject;
  const std::string_view name = last_word(object.type);
  if (is_one_of(name, {"OpView", "_OperationBase"})) return Family::kOperation;
  if (is_one_of(name, {"OpResult", "BlockArgument"})) return Family::kValue;
  if (name == "_BaseContext") return Family::kContext;
  if (name.ends_with("Iterator") && !name.starts_with("Dense")) return Family::kIterator;
  if (name.starts_with("Op") || name.starts_with("Block") || name.starts_with("Region") ||
      name.starts_with('_'))
    for (const std::string_view end : {"List", "Sequence", "Map", "essors", "Operand"})
      if (name.ends_with(end)) return Family::kList;
  if (name.ends_with("Type")) return Family::kType;
  if (name.ends_with("Attr")) return Family::kAttribute;
  const auto found = std::ranges::find(kFamilyNames, name);
  return found == kFamilyNames.end() ? Family::kObject
                                     : static_cast<Family>(found - kFamilyNames.begin());
}

IrPlace place_of(const Facts& facts, const SeenObject& object) {
  return place_at(facts, object, 0);
}

bool is_in_no_block(const Facts& facts, const SeenObject& op, Tick before) {
  const IrPlace place = place_of(facts, op);
  bool is_loose = place.level == 0;
  for (const auto& [began, call] : facts.calls) {
    if (began >= before || call.raised) continue;
    const auto is_it = [&](ObjectId id) {
      const SeenObject* other = facts.object(id);
      return other && family_of(*other) == Family::kOperation &&
             place_of(facts, *other).root == place.root &&
             place_of(facts, *other).level == place.level &&
             (id == op.id || place.level == 0 || other->giver == op.giver);
    };
    if (std::ranges::none_of(call.operands, is_it)) continue;
    const std::string_view member = last_word(call.entry);
    if (member == "detach_from_parent") is_loose = true;
    if (member == "append" || member == "insert") is_loose = false;
  }
  return is_loose;
}

ObjectId context_of(const Facts& facts, const SeenObject& object) {
  const auto is_made_context = [](const SeenObject& each) {
    return family_of(each) == Family::kContext && last_word(each.giver) == "__init__";
  };
  if (is_made_context(object)) return object.id;
  const Path path = path_from(facts, object, 0, is_made_context);
  return path.empty() ? 0 : path.back().target->id;
}

}  // namespace dangle
