#include "program/minimize.h"

#include <algorithm>
#include <bitset>
#include <ranges>
#include <utility>

namespace dangle {
namespace {

bool is_look(const Action& action) {
  return action.enabled() && action.reads && action.total &&
         std::ranges::count_if(action.params, &Param::is_handle) == 1 &&
         action.params[0].is_handle();
}

// The `likely` steps, what they need, and the drops and collections among those. With
// `with_changes`, also each step that may change one of their variables.
Program slice(const Catalogue& catalogue, Program program, std::span<const size_t> likely,
              bool with_changes) {
  std::bitset<kMaxSteps> steps, variables;
  for (const size_t at : likely) steps.set(at);
  for (std::bitset<kMaxSteps> before; std::exchange(before, steps) != steps;) {
    bool is_body_needed = false;
    for (size_t at = program.size(); at-- > 0;) {
      const Step& step = program[at];
      const Action& action = catalogue.actions[step.action];
      bool touches = false;
      for_each_operand(catalogue, step, [&](Var var) { touches |= variables[var]; });
      if ((step.result != kNoVar && variables[step.result]) || (is_body_needed && !step.inside) ||
          (action.role == Role::kCollect && !step.inside) ||
          (touches && (is_drop(action) || (with_changes && !action.reads))))
        steps.set(at);
      is_body_needed = step.inside && (is_body_needed || steps[at]);
      if (!steps[at]) continue;
      if (step.result != kNoVar) variables.set(step.result);
      for_each_operand(catalogue, step, [&](Var var) { variables.set(var); });
    }
  }
  for (size_t at = program.size(); at-- > 0;)
    if (!steps[at]) program = without(catalogue, program, at, at + 1);
  return program;
}

class Shrinking {
 public:
  Shrinking(const Catalogue& catalogue, Program program,
            const std::function<bool(const Program&)>& still_fails)
      : catalogue_(catalogue), best_(std::move(program)), still_fails_(still_fails) {}

  Program run(std::span<const size_t> likely) {
    for (const bool with_changes : {false, true}) {
      const Program guess = slice(catalogue_, best_, likely, with_changes);
      if (likely.empty() || guess == best_ || attempt(guess)) break;
    }
    for (size_t chunk = best_.size() / 4; chunk > 1; chunk /= 2) remove_steps(chunk);
    remove_steps(1);
    while (simplify_steps()) remove_steps(1);
    return best_;
  }

 private:
  bool attempt(Program candidate) {
    if (!is_well_typed(catalogue_, candidate) || std::ranges::count(rejected_, candidate) > 0)
      return false;
    if (!still_fails_(candidate)) {
      rejected_.push_back(std::move(candidate));
      return false;
    }
    best_ = std::move(candidate);
    return true;
  }

  // From the end, so that a step's dependants are gone before it is tried.
  void remove_steps(size_t chunk) {
    for (size_t end = best_.size(); end > 0;) {
      const size_t begin = end - std::min(end, chunk);
      attempt(without(catalogue_, best_, begin, end));
      end = begin;
    }
  }

  // Gives the users of a step's result an older variable, and removes the step.
  bool bypass(size_t at) {
    const Var result = best_[at].result;
    for (Var older = 0; older < result; ++older) {
      Program candidate = best_;
      for (Step& step : candidate)
        for_each_operand(catalogue_, step, [&](Var& var) { var = var == result ? older : var; });
      if (candidate != best_ && attempt(without(catalogue_, candidate, at, at + 1))) return true;
    }
    return false;
  }

  // Earlier choices are the simpler ones.
  bool lower_choices(size_t at) {
    constexpr int16_t kSimplest = 3;
    bool changed = false;
    const std::vector<Param>& params = catalogue_.actions[best_[at].action].params;
    for (size_t i = 0; i < params.size(); ++i) {
      if (params[i].is_handle()) continue;
      for (int16_t choice = 0; choice < std::min(best_[at].args[i], kSimplest); ++choice) {
        Program candidate = best_;
        candidate[at].args[i] = choice;
        changed |= params[i].choices[choice].enabled && attempt(std::move(candidate));
      }
    }
    return changed;
  }

  // Without the step that made `var`, if nothing uses it.
  Program without_if_unused(const Program& program, Var var) const {
    const size_t at = std::ranges::find(program, var, &Step::result) - program.begin();
    Program rest = without(catalogue_, program, at, at + 1);
    return rest.size() + 1 == program.size() ? rest : program;
  }

  // Puts a plain look at one older variable in the step's place: for the last step that is the
  // simplest use there is, and for any other it may be a shorter way to the same kind of handle.
  bool replace_by_a_look(size_t at) {
    const Step old = best_[at];
    const Action& replaced = catalogue_.actions[old.action];
    const bool is_last = at + 1 == best_.size() && !is_drop(replaced);
    if (replaced.has_body || is_look(replaced) || (!is_last && old.result == kNoVar)) return false;
    std::vector<Var> operands;
    for_each_operand(catalogue_, old, [&](Var var) { operands.push_back(var); });
    std::ranges::sort(operands, std::greater());
    operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
    Scope scope(catalogue_);
    for (size_t i = 0; i < at; ++i) scope.add(best_[i]);

    for (size_t id = 0; id < catalogue_.actions.size(); ++id) {
      const Action& look = catalogue_.actions[id];
      if (!is_look(look) || (is_last ? look.traverses : look.result != replaced.result)) continue;
      for (Var var = 0; var < scope.size(); ++var) {
        const Step step{static_cast<ActionId>(id),
                        look.result == kNoType ? kNoVar : scope.size(),
                        old.inside,
                        {var}};
        if (!scope.type_error(step).empty() || (is_last && !std::ranges::count(operands, var)))
          continue;
        Program candidate = best_;
        candidate[at] = step;
        for (const Var operand : operands) candidate = without_if_unused(candidate, operand);
        if ((is_last || candidate.size() < best_.size()) && attempt(std::move(candidate)))
          return true;
      }
    }
    return false;
  }

  // Puts a discovered call that needs no operand in the place of one that has some, or is longer.
  bool make_plainly(size_t at) {
    constexpr size_t kMostTried = 2;
    const auto cost = [](const Action& it) {
      return std::pair(it.params.size(), it.python.size());
    };
    const Action& replaced = catalogue_.actions[best_[at].action];
    if (!replaced.discovered || replaced.has_body || replaced.result == kNoType) return false;
    std::vector<const Action*> plainer;
    for (const Action& it : catalogue_.actions)
      if (it.result == replaced.result && it.discovered && it.params.empty() && !it.has_body &&
          it.probe == Probe::kNone && cost(it) < cost(replaced))
        plainer.push_back(&it);
    std::ranges::sort(plainer, {}, [&](const Action* it) { return std::pair(cost(*it), it); });
    for (const Action* action : plainer | std::views::take(kMostTried)) {
      Program candidate = best_;
      candidate[at].action = action - catalogue_.actions.data();
      candidate[at].args = {};
      if (attempt(std::move(candidate))) return true;
    }
    return false;
  }

  // Puts an ordinary call of the same entry point in the place of a sweep's elaborate one.
  bool call_plainly(size_t at) {
    constexpr size_t kMostTried = 3;
    const Action& replaced = catalogue_.actions[best_[at].action];
    const bool runs_body = !best_[at].inside && at + 1 < best_.size() && best_[at + 1].inside;
    if (!replaced.discovered || runs_body || !(replaced.has_body || replaced.enlarges))
      return false;
    size_t tried = 0;
    for (const Action& it : catalogue_.actions) {
      if (!it.discovered || it.api != replaced.api || it.result != replaced.result || it.has_body ||
          it.enlarges || it.probe != Probe::kNone || it.params.size() > replaced.params.size())
        continue;
      Program candidate = best_;
      candidate[at].action = &it - catalogue_.actions.data();
      std::fill(candidate[at].args.begin() + it.params.size(), candidate[at].args.end(), 0);
      if (attempt(std::move(candidate))) return true;
      if (++tried == kMostTried) break;
    }
    return false;
  }

  bool hoist(size_t at) {
    if (!best_[at].inside) return false;
    Program candidate = best_;
    candidate[at].inside = false;
    return attempt(std::move(candidate));
  }

  bool simplify_steps() {
    bool changed = false;
    for (size_t at = best_.size(); at-- > 0;) {
      if (replace_by_a_look(at)) return true;
      changed |= hoist(at) || call_plainly(at);
      changed |= bypass(at) || lower_choices(at) || (at + 1 < best_.size() && make_plainly(at));
    }
    return changed;
  }

  const Catalogue& catalogue_;
  Program best_;
  std::vector<Program> rejected_;
  const std::function<bool(const Program&)>& still_fails_;
};

}  // namespace

Program minimize(const Catalogue& catalogue, Program program,
                 const std::function<bool(const Program&)>& still_fails,
                 std::span<const size_t> likely) {
  return Shrinking(catalogue, std::move(program), still_fails).run(likely);
}

}  // namespace dangle
