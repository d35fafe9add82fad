#include "program/teardown.h"

namespace dangle {

Program with_teardown(const Catalogue& catalogue, Program program) {
  Scope scope(catalogue);
  for (size_t i = 0; i < program.size(); ++i) {
    scope.add(program[i]);
    if (catalogue.actions[program[i].action].role == Role::kExit && !program[i].inside) {
      program.resize(i + 1);
      return program;
    }
  }
  const auto add = [&](std::optional<ActionId> action, Var operand = 0) {
    if (action) program.push_back({.action = *action, .args = {operand}});
  };
  const auto for_each_held = [&](bool dropped_last, const auto& visit) {
    for (Var var = scope.size(); var-- > 0;)
      if (scope.holds(var) && catalogue.types[scope.type_of(var)].dropped_last == dropped_last)
        visit(var);
  };
  const auto drop = [&](Var var) { add(catalogue.drop, var); };
  for_each_held(false, drop);
  add(catalogue.collect);
  const size_t before_last = program.size();
  for_each_held(true, [&](Var var) {
    if (program.size() + scope.size() + catalogue.counts.size() + 2 >= kMaxSteps) return;
    for (const ActionId count : catalogue.counts) {
      const std::vector<Param>& params = catalogue.actions[count].params;
      if (params.size() == 1 && catalogue.accepts(params[0], scope.type_of(var))) add(count, var);
    }
  });
  for_each_held(true, drop);
  if (program.size() > before_last) add(catalogue.collect);
  for (const ActionId count : catalogue.counts)
    if (catalogue.actions[count].params.empty()) add(count);
  return program;
}

}  // namespace dangle
