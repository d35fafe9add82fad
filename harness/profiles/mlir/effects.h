// What each effect word of the catalogue does to the world.
#pragma once

#include <span>

#include "ownership/ownership.h"
#include "profiles/mlir/world.h"

namespace dangle {

// One hop of an action's `path`.
struct Hop {
  enum class Way : uint8_t { kChild, kValue, kOperand, kSuccessor, kUp };
  Way way = Way::kUp;
  std::optional<int> index;  // Nothing: the step's `index` argument.
};

// An effect is called once to forecast a step, and again with `commit` if the step returned.
struct Call {
  World& world;
  Forest& forest;
  const Action& action;
  std::span<const Hop> path;
  const Step& step;
  std::span<Handle* const> operands;
  bool commit;
  Forecast& forecast;
  Handle& result;

  NodeId node(size_t operand) const { return operands[operand]->node; }
  const Handle* operand_of(Family family) const;
  const Choice* choice(std::string_view param) const;
  int number(std::string_view param) const;  // 0 if the action has no such parameter.
  void suspect(Rank rank, std::string_view cause) const;
};

inline void nothing(Call& /*call*/) {}  // For effects that leave the model as it is.

enum class Change : uint8_t { kNone, kEdits, kDestroys };

// The effects that the model treats in a way of their own.
enum class Mark : uint8_t {
  kNone,
  kCreate,
  kEraseSymbol,
  kLend,
  kWalk,
  kPass,
  kNamedPass,
  kUnknown
};

struct Effect {
  std::string_view name;
  std::string_view takes;  // A letter for each handle; see effect_accepts.
  Change change;
  void (*run)(Call&);
  Mark mark = Mark::kNone;

  bool runs_passes() const { return mark == Mark::kPass || mark == Mark::kNamedPass; }
};

std::span<const Effect> all_effects();

// Whether a letter of Effect::takes admits the family.
bool effect_accepts(char letter, Family family);

// The two halves of all_effects.
std::span<const Effect> reading_effects();
std::span<const Effect> changing_effects();

// Python's indexing, with kNoNode when out of range.
NodeId at_index(const std::vector<NodeId>& nodes, int index);

}  // namespace dangle
