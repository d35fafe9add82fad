#include "search/prober.h"

#include "search/probes.h"

namespace dangle {
namespace {

constexpr double kShareOfWalks = 0.5;

}  // namespace

Prober::Prober(const JobSetting& setting, const Repertoire& repertoire, Runner& runner,
               std::function<void()> after_run)
    : binding_(setting.binding),
      ledger_(setting.ledger),
      runner_(runner),
      after_run_(std::move(after_run)),
      sweeps_(repertoire, std::bind_front(&Prober::run, this)),
      walks_(repertoire, sweeps_, std::bind_front(&Prober::run, this)) {
  ledger_.probes = sweeps_.size();
}

void Prober::sweep() {
  const bool is_own = is_sweeping_own_code();
  Budget& budget = is_own ? own_sweeps_ : inherited_sweeps_;
  while (!budget.is_spent() && is_sweeping_own_code() == is_own) {
    const double began = now();
    if (!run_next_probe()) return;
    budget.spend(now() - began);
  }
}

bool Prober::run_next_probe() {
  if (ledger_.stop) return false;
  size_t number = ledger_.next_probe++;
  const bool is_new = number < sweeps_.size();
  if (!is_new) {
    if (unfinished_.empty()) return false;
    number = unfinished_.front();
    unfinished_.pop_front();
  }
  // Without a model, a slow call may be the only way to an object.
  manner_ = {.skips_slow_calls = is_new && has_model_};
  sweeps_.run_probe(number);
  if (manner_.has_skipped)
    unfinished_.push_back(number);
  else if (!ledger_.stop)
    ++ledger_.probes_done;
  return true;
}

// A model foresees histories by itself, and the mutator follows it.
void Prober::walk(Random& random, Budget& known_causes) {
  if (has_model_ || !walks_.is_possible() || is_sweeping_own_code()) return;
  if (!walking_) walking_.emplace(kShareOfWalks);
  while (!walking_->is_spent() && !ledger_.stop) {
    const double began = now(), triage_before = runner_.triage_seconds();
    const uint64_t crashes = runner_.crashes();
    manner_ = {.skips_slow_calls = true, .avoids_known_causes = known_causes.is_spent()};
    walks_.walk(random);
    walking_->spend(now() - began);
    if (!manner_.avoids_known_causes && runner_.crashes() > crashes)
      known_causes.spend(now() - began - (runner_.triage_seconds() - triage_before));
  }
}

Trial Prober::run(const Program& program, RunOptions options) {
  if (ledger_.stop) return {Trial::Ending::kHazard};
  Worker& worker = runner_.minimizer().guarded();
  options = options_for_probe(program, options);
  options.relay = !options.measure;
  options.avoid = manner_.avoids_known_causes;
  if (manner_.skips_slow_calls) options.skipped = slow_calls_.steps_in(program);
  manner_.has_skipped = manner_.has_skipped || options.skipped.any();
  const RunResult result = runner_.run(worker, program, options);
  if (manner_.skips_slow_calls) slow_calls_.learn(program, result);
  worker.channel().coverage = {};
  after_run_();
  return trial_of(result, binding_);
}

}  // namespace dangle
