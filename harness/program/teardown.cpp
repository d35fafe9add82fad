#include "program/teardown.h"

namespace dangle {

Program with_teardown(const Catalogue& catalogue, Program program) {
  Scope scope(catalogue);
  for (size_t i = 0; i < program.size(); ++i) {
    scope.add(program[i]);
    if (catalogue.actions[program[i].action].effect == "exit" && !program[i].inside) {
      program.resize(i + 1);
      return program;
    }
  }
  const auto add = [&](std::string_view name, Var operand = 0) {
    const std::optional<ActionId> action = catalogue.find(name);
    if (action && catalogue.actions[*action].enabled())
      program.push_back({.action = *action, .args = {operand}});
  };
  const auto for_each_held = [&](bool contexts, const auto& visit) {
    for (Var var = scope.size(); var-- > 0;)
      if (scope.holds(var) && (catalogue.types[scope.type_of(var)].family == "Context") == contexts)
        visit(var);
  };
  const auto drop = [&](Var var) { add("drop", var); };

  for_each_held(false, drop);
  add("collect");
  for_each_held(true, [&](Var var) {
    if (program.size() + scope.size() + 4 >= kMaxSteps) return;
    add("context.count_operations", var);
    add("context.count_modules", var);
  });
  for_each_held(true, drop);
  add("collect");
  add("context.count");
  return program;
}

}  // namespace dangle
