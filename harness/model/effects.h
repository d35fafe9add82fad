// What each effect word of the catalogue does to the world.
#pragma once

#include <span>
#include <variant>

#include "model/world.h"

namespace dangle {

using Reading = std::variant<std::monostate, int64_t, std::string_view>;

struct Forecast {
  std::vector<Suspect> suspects;
  bool succeeds = true;        // Unless a suspect gets in the way.
  bool edits_blindly = false;  // It changes IR that a pass made, which the model cannot see.
  Reading reading;             // Of an action that observes.
};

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

struct Effect {
  std::string_view name;
  std::string_view takes;  // A letter for each handle; see effect_accepts.
  Change change;
  void (*run)(Call&);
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
