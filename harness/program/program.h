// A program: typed steps over numbered variables.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "program/catalogue.h"

namespace dangle {

constexpr size_t kMaxSteps = 400;  // With its teardown.
constexpr size_t kMaxWrittenSteps = 120;

// Variables are numbered from 0 in the order of their steps, and assigned once.
using Program = std::vector<Step>;

enum class StepState : uint8_t {
  kNotRun,
  kRunning,
  kReturned,
  kRaised,
  kSkipped,  // An operand was never made, or the target lacks the action.
  kAvoided,  // It would trigger a cause that is already known.
};

// Calls `visit` with each argument of the step that is a variable.
template <typename StepType, typename Visit>
void for_each_operand(const Catalogue& catalogue, StepType& step, Visit visit) {
  const std::vector<Param>& params = catalogue.actions[step.action].params;
  for (size_t i = 0; i < params.size(); ++i)
    if (params[i].is_handle()) visit(step.args[i]);
}

uint64_t hash_call(const Catalogue& catalogue, const Step& step);  // Its action and its choices.

bool is_slow(const Catalogue& catalogue, const Program& program);
bool has_probe(const Catalogue& catalogue, std::span<const Step> program, Probe probe);
Program example_program(const Catalogue& catalogue, ExampleId last);
bool is_drop(const Action& action);

// Follows a program step by step, knowing which variables are in scope.
class Scope {
 public:
  explicit Scope(const Catalogue& catalogue) : catalogue_(&catalogue) {}

  std::string type_error(const Step& step) const;  // Empty if the step may come next.
  void add(const Step& step);

  Var size() const { return static_cast<Var>(types_.size()); }
  bool holds(Var var) const { return var >= 0 && var < size() && held_[var]; }
  TypeId type_of(Var var) const { return types_[var]; }
  bool body_is_open() const { return body_is_open_; }

 private:
  const Catalogue* catalogue_;
  std::vector<TypeId> types_;
  std::vector<bool> held_;
  bool body_is_open_ = false;
};

bool is_well_typed(const Catalogue& catalogue, const Program& program);

// Without the steps in [begin, end) and all that depend on them. A body that loses its step
// runs in its place.
Program without(const Catalogue& catalogue, const Program& program, size_t begin, size_t end);

// With another action at that step, which gave no handle and has the same handles as parameters.
Program with_action(const Catalogue& catalogue, Program program, size_t at, ActionId action);

}  // namespace dangle
