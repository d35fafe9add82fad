#include "worker/run_result.h"

namespace dangle {

RunResult read_result(const Trace& trace, size_t steps, std::optional<Failure> death) {
  RunResult result{.failure = std::move(death)};
  result.outcomes.assign(trace.outcomes.begin(), trace.outcomes.begin() + steps);
  result.dangling.assign(trace.dangling.view().begin(), trace.dangling.view().end());
  result.body_ran_in = trace.body_ran_in;
  result.slow_step = trace.slow_step;
  if (!result.failure && trace.violation.size == 0) return result;
  result.step = std::clamp(trace.step, 0, static_cast<int>(steps));
  for (const auto* list : {&trace.damage, &trace.of_step})
    for (const SharedSuspect& suspect : list->view())
      result.suspects.insert(
          std::ranges::upper_bound(result.suspects, suspect.rank, {}, &Suspicion::rank),
          {std::string(suspect.cause.view()), suspect.rank, suspect.misuse});
  if (result.suspects.empty()) result.suspects.push_back({"release of the last references"});
  if (result.failure) return result;
  const Suspicion& best = result.suspects.front();
  const std::string kind(trace.violation.view());
  const std::string detail = std::string(trace.check_message.view()) + " (" +
                             std::string(best.misuse ? kMisuseMark : "") + best.text + ")";
  result.failure = Failure{
      .kind = kind_named(kind).value_or(Kind::kWrongResult), .detail = detail, .is_check = true};
  result.check = {trace.check_form, result.step, trace.check_other,
                  std::string(trace.check_python.view()), kind + ": " + detail};
  return result;
}

}  // namespace dangle
