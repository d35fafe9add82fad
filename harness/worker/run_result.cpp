#include "worker/run_result.h"

namespace dangle {

std::span<const Suspicion> RunResult::telling_suspects() const {
  return {suspects.begin(),
          std::ranges::find(suspects.begin() + 1, suspects.end(), Rank::kAction, &Suspicion::rank)};
}

RunResult read_result(const Trace& trace, size_t steps, std::optional<Failure> death) {
  RunResult result{.failure = std::move(death)};
  if (!result.failure && trace.violation.size == 0) return result;
  result.step = std::clamp(trace.step, 0, static_cast<int>(steps));
  if (!result.failure) {
    const std::string_view kind = trace.violation.view(), detail = trace.check_message.view();
    result.failure = Failure{kind_named(kind).value_or(Kind::kWrongResult), std::string(detail)};
    result.check = {trace.check_form, result.step, trace.check_other,
                    std::string(trace.check_python.view()),
                    std::string(kind) + ": " + std::string(detail)};
  }
  result.outcomes.assign(trace.outcomes.begin(), trace.outcomes.begin() + steps);
  for (const auto* list : {&trace.damage, &trace.of_step})
    for (const SharedSuspect& suspect : list->view())
      result.suspects.insert(
          std::ranges::upper_bound(result.suspects, suspect.rank, {}, &Suspicion::rank),
          {std::string(suspect.cause.view()), suspect.rank, suspect.misuse});
  if (result.suspects.empty()) result.suspects.push_back({"release of the last references"});
  return result;
}

}  // namespace dangle
