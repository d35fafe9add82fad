#include "search/probes.h"

#include <algorithm>

#include "diagnose/minimizer.h"

namespace dangle {

RunOptions options_for_probe(const Program& program, RunOptions options) {
  options.page_for_each = true;
  options.avoid = false;
  options.counted = program.size();
  return options;
}

Trial trial_of(const RunResult& result, const Binding& binding) {
  using enum Trial::Ending;
  const auto step_of = [&](std::optional<Site> Sites::* which) {
    return result.failure ? (result.failure->sites.*which).value_or(Site{}).step : -1;
  };
  return {.ending = !result.failure                                            ? kPassed
                    : diagnose(result).diagnosis->hazard < Hazard::kFailedCall ? kHazard
                                                                               : kOther,
          .step = static_cast<size_t>(result.step),
          .memory_step = std::max(step_of(&Sites::allocated), step_of(&Sites::freed)),
          .outcomes = result.outcomes,
          .dangling = result.dangling,
          // A guarded build looks at its handle in every call, so there any use is as good as all.
          .is_blind = !binding.target.asan_runtime.empty() && !binding.catalogue.promises.guarded,
          .body_ran_in = result.body_ran_in};
}

bool is_fair_answer(const Catalogue& catalogue, const Program& program, const Failure& failure) {
  const auto enlarges = [&](const Step& step) { return catalogue.actions[step.action].enlarges; };
  if (failure.kind == Kind::kHang && std::ranges::any_of(program, enlarges)) return true;
  return failure.kind > Kind::kRefcount && has_probe(catalogue, program, Probe::kRefuse);
}

}  // namespace dangle
