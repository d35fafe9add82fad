#include "program/minimize.h"

#include <algorithm>

namespace dangle {
namespace {

class Minimizer {
 public:
  Minimizer(const Catalogue& catalogue, Program program,
            const std::function<bool(const Program&)>& still_fails)
      : catalogue_(catalogue), best_(std::move(program)), still_fails_(still_fails) {}

  Program run() {
    for (size_t chunk = best_.size() / 4; chunk > 1; chunk /= 2) remove_steps(chunk);
    remove_steps(1);
    while (simplify_steps()) remove_steps(1);
    return best_;
  }

 private:
  bool attempt(Program candidate) {
    if (!is_well_typed(catalogue_, candidate) || !still_fails_(candidate)) return false;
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

  bool hoist(size_t at) {
    if (!best_[at].inside) return false;
    Program candidate = best_;
    candidate[at].inside = false;
    return attempt(std::move(candidate));
  }

  bool simplify_steps() {
    bool changed = false;
    for (size_t at = best_.size(); at-- > 0;) {
      changed |= hoist(at);
      changed |= bypass(at) || lower_choices(at);
    }
    return changed;
  }

  const Catalogue& catalogue_;
  Program best_;
  const std::function<bool(const Program&)>& still_fails_;
};

}  // namespace

Program minimize(const Catalogue& catalogue, Program program,
                 const std::function<bool(const Program&)>& still_fails) {
  return Minimizer(catalogue, std::move(program), still_fails).run();
}

}  // namespace dangle
