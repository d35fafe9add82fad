#include "ownership/advisor.h"

#include <algorithm>

namespace dangle {
namespace {

constexpr uint8_t kHopeless = 32, kHasReturned = UINT8_MAX;

}  // namespace

uint8_t& ModelAdvisor::raises_in_a_row(const Step& step) {
  return raises_[hash_call(catalogue_, step) % raises_.size()];
}

void ModelAdvisor::learn(const Step& step, StepState outcome) {
  uint8_t& raises = raises_in_a_row(step);
  if (outcome == StepState::kReturned) raises = kHasReturned;
  if (outcome == StepState::kRaised && raises < kHopeless) ++raises;
}

bool ModelAdvisor::may_succeed(const Step& step, const Forecast& forecast) {
  return forecast.succeeds && raises_in_a_row(step) != kHopeless;
}

void ModelAdvisor::rewind() {
  model_->reset();
  trials_.clear();
  open_.reset();
  has_exited_ = false;
}

void ModelAdvisor::start(Random& random) {
  rewind();
  random_ = &random;
  is_patient_ = false;
  allows_misuse_ = strict_ || random.one_in(8);
  allows_known_ = random.one_in(32);
}

Outlook ModelAdvisor::consider(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  if (has_exited_ || (step.inside && action.role == Role::kExit) ||
      (action.slow && !allows_slow && !is_patient_) || (action.discovered && !allows_discovered))
    return Outlook::kPointless;
  if (!is_patient_ && is_too_costly && is_too_costly(step)) return Outlook::kPointless;
  const Forecast& forecast = model_->forecast(step);
  // An unguarded build fails here in the ways it does anywhere, but their causes could not be told.
  if (forecast.edits_blindly && !catalogue_.promises.guarded) return Outlook::kPointless;
  bool risky = false;
  for (const Suspect& suspect : forecast.suspects) {
    if ((suspect.misuse && !allows_misuse_) ||
        (!allows_known_ && suspect.rank != Rank::kAction && is_known_(suspect.hash())))
      return Outlook::kPointless;
    risky = risky || suspect.rank <= Rank::kDamage;
  }
  // A few calls that should be refused are worth making, to see that they are.
  if (!may_succeed(step, forecast))
    return random_->one_in(12) ? Outlook::kRisky : Outlook::kPointless;
  return risky ? Outlook::kRisky : Outlook::kPlain;
}

// A sound binding refuses what is wrong, and does the rest.
Observation ModelAdvisor::guess(const Step& step) {
  const Forecast& forecast = model_->forecast(step);
  const bool returns =
      is_drop(catalogue_.actions[step.action]) ||
      (may_succeed(step, forecast) && std::ranges::none_of(forecast.suspects, [](auto& s) {
         return s.rank <= Rank::kBadCall || s.rank == Rank::kDamage;
       }));
  // Any address stands for a result, since nothing is judged here.
  return {.returned = returns, .object = returns ? this : nullptr, .reading = forecast.reading};
}

// A hazard is a trial of its own when nothing else keeps the operand's owners alive.
void ModelAdvisor::note_trials(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  if (action.discovered) return;
  const bool is_alone = model_->held() == 1;
  trials_.push_back(scramble(2 * step.action + step.inside + 1));
  for (const Suspect& suspect : model_->forecast(step).suspects) {
    if (suspect.rank >= Rank::kCall) continue;
    trials_.push_back(scramble(suspect.hash() + is_alone));
    if (suspect.rank < Rank::kUnusual || is_alone)
      trials_.push_back(scramble(suspect.hash() + 2 * (step.action + 1) + is_alone));
  }
}

void ModelAdvisor::commit(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  note_trials(step);
  const Observation expected = guess(step);
  has_exited_ = action.role == Role::kExit;
  if (action.has_body && expected.returned) model_->enter_body(step, this);
  if (action.has_body && !step.inside)
    open_ = step;
  else
    model_->record(step, expected);
}

void ModelAdvisor::leave_body() {
  if (!open_) return;
  model_->leave_body();
  model_->record(*open_, guess(*open_));
  open_.reset();
}

}  // namespace dangle
