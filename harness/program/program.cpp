#include "program/program.h"

#include <algorithm>
#include <utility>

#include "program/random.h"

namespace dangle {

uint64_t hash_call(const Catalogue& catalogue, const Step& step) {
  const std::vector<Param>& params = catalogue.actions[step.action].params;
  uint64_t hash = scramble(step.action + 1);
  for (size_t i = 0; i < params.size(); ++i)
    if (!params[i].is_handle()) hash = scramble(hash + step.args[i] + 1);
  return hash;
}

bool is_slow(const Catalogue& catalogue, const Program& program) {
  return std::ranges::any_of(program,
                             [&](const Step& step) { return catalogue.actions[step.action].slow; });
}

bool has_probe(const Catalogue& catalogue, std::span<const Step> program, Probe probe) {
  return std::ranges::any_of(
      program, [&](const Step& step) { return catalogue.actions[step.action].probe == probe; });
}

Program example_program(const Catalogue& catalogue, ExampleId last) {
  Program program;
  for (ExampleId at = last; at != kNoExample; at = catalogue.examples[at].before)
    program.push_back(catalogue.examples[at].step);
  std::ranges::reverse(program);
  Var next = 0;
  for (Step& step : program)
    step.result = catalogue.actions[step.action].result == kNoType ? kNoVar : next++;
  return program;
}

bool is_drop(const Action& action) { return action.role == Role::kDrop; }

std::string Scope::type_error(const Step& step) const {
  const Action& action = catalogue_->actions[step.action];
  if (step.inside && !body_is_open_) return "an indented step must follow one that has a body";
  if (step.result != (action.result == kNoType ? kNoVar : size()))
    return "the result is not the next variable";
  for (size_t i = 0; i < action.params.size(); ++i) {
    const Param& param = action.params[i];
    const int16_t arg = step.args[i];
    if (!param.is_handle()) {
      if (arg < 0 || std::cmp_greater_equal(arg, param.choices.size()))
        return param.name + " is out of range";
    } else if (!holds(arg)) {
      return param.name + " is a variable that was dropped or never assigned";
    } else if (!catalogue_->accepts(param, types_[arg])) {
      return param.name + " cannot be a " + catalogue_->types[types_[arg]].name;
    }
  }
  return {};
}

void Scope::add(const Step& step) {
  const Action& action = catalogue_->actions[step.action];
  if (!step.inside) body_is_open_ = action.has_body;
  if (is_drop(action)) held_[step.args[0]] = false;
  if (action.result != kNoType) {
    types_.push_back(action.result);
    held_.push_back(true);
  }
}

bool is_well_typed(const Catalogue& catalogue, const Program& program) {
  Scope scope(catalogue);
  for (const Step& step : program) {
    if (!scope.type_error(step).empty()) return false;
    scope.add(step);
  }
  return true;
}

Program without(const Catalogue& catalogue, const Program& program, size_t begin, size_t end) {
  Program kept;
  std::vector<Var> renamed;
  Var next = 0;
  bool outer_kept = false;
  for (size_t i = 0; i < program.size(); ++i) {
    Step step = program[i];
    bool keep = i < begin || i >= end;
    for_each_operand(catalogue, step, [&](Var& var) {
      var = renamed[var];
      keep = keep && var != kNoVar;
    });
    if (step.result != kNoVar) {
      step.result = keep ? next++ : kNoVar;
      renamed.push_back(step.result);
    }
    if (!step.inside) outer_kept = keep;
    step.inside = step.inside && outer_kept;
    if (keep) kept.push_back(step);
  }
  return kept;
}

Program with_action(const Catalogue& catalogue, Program program, size_t at, ActionId action) {
  program[at].action = action;
  if (catalogue.actions[action].result == kNoType) return program;
  const auto made = static_cast<Var>(
      at - std::ranges::count(program.begin(), program.begin() + at, kNoVar, &Step::result));
  const auto make_room = [&](Var& var) { var += var != kNoVar && var >= made; };
  for (Step& step : std::span(program).subspan(at + 1)) {
    for_each_operand(catalogue, step, make_room);
    make_room(step.result);
  }
  program[at].result = made;
  return program;
}

}  // namespace dangle
