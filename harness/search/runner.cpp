#include "search/runner.h"

#include <algorithm>

#include "program/teardown.h"
#include "search/probes.h"

namespace dangle {
namespace {

// A library of heavy computations has many calls that take long with some argument.
constexpr double kPatience = 0.5, kPatienceAfterManyHangs = 0.1;
constexpr size_t kMostPutOff = 2000;
constexpr double kFinishSeconds = 2, kFinishSecondsWithoutFinding = 30;

// A call that crashes or hangs by itself, and that no profile can explain, is worth a finding, but
// not the time of the search.
bool is_lone_call(const Finding& seen) {
  return seen.diagnosis->hazard == Hazard::kFailedCall && seen.bug_class >= BugClass::kOther &&
         seen.diagnosis->folded.empty();
}

}  // namespace

Runner::Runner(const JobSetting& setting)
    : catalogue_(setting.binding.catalogue),
      ledger_(setting.ledger),
      minimizer_(setting.binding),
      triage_(setting, minimizer_) {}

double Runner::cpu_seconds() {
  const Usage own = usage_of(getpid());
  double seconds = own.own_seconds + own.children_seconds + triage_.cpu_seconds();
  for (const Worker* worker : minimizer_.workers()) seconds += worker->usage().own_seconds;
  return seconds;
}

void Runner::investigate(const PutOff& failing) {
  const double began = now(), cpu_before = cpu_seconds();
  triage_.investigate(failing.program, failing.result, failing.options);
  triage_seconds_ += now() - began;
  triage_cpu_seconds_ += cpu_seconds() - cpu_before;
}

RunResult Runner::run(Worker& worker, const Program& program, const RunOptions& options) {
  ++programs_;
  const double patience = hangs_share_.is_spent() && !is_slow(catalogue_, program)
                              ? kPatienceAfterManyHangs
                              : kPatience;
  RunResult result = worker.run(with_teardown(catalogue_, program), options, patience);
  if (!result.failure) return result;
  if (result.failure->kind == Kind::kHang) hangs_share_.spend(patience);
  ++crashes_;
  if (is_fair_answer(catalogue_, program, *result.failure)) return result;
  const Finding seen = diagnose(result);
  if (triage_.recognise(result, seen) || !triage_.is_due(result, seen)) return result;
  PutOff failing{program, result, options};
  if (!is_lone_call(seen) && seen.origin == Origin::kOwn) {
    investigate(failing);
    return result;
  }
  const bool can_wait = !causes_put_off_.insert(seen.cause).second || ledger_.find(seen.cause) ||
                        (is_lone_call(seen) && result.failure->kind == Kind::kHang);
  std::deque<PutOff>* queue = can_wait             ? &leftovers_
                              : is_lone_call(seen) ? &lone_calls_
                                                   : &inherited_;
  if (queue->size() < kMostPutOff) {
    // By its turn, the search has learned to leave out the very step that fails.
    failing.options.avoid = false;
    triage_.avoid(result.suspects.front());
    queue->push_back(std::move(failing));
  }
  return result;
}

void Runner::take_next(std::deque<PutOff>& queue) {
  const PutOff failing = std::move(queue.front());
  queue.pop_front();
  const Finding seen = diagnose(failing.result);
  if (seen.diagnosis->hazard >= Hazard::kFailedCall || !triage_.recognise(failing.result, seen))
    investigate(failing);
}

void Runner::catch_up(bool has_sweeps) {
  if (!inherited_.empty()) return take_next(inherited_);
  std::deque<PutOff>& queue = lone_calls_.empty() && !has_sweeps ? leftovers_ : lone_calls_;
  if (queue.empty() || lone_calls_share_.is_spent()) return;
  const double began = now();
  take_next(queue);
  lone_calls_share_.spend(now() - began);
}

void Runner::catch_up_with_all() {
  for (std::deque<PutOff>* queue : {&inherited_, &lone_calls_, &leftovers_})
    while (!queue->empty() && !ledger_.stop) take_next(*queue);
}

void Runner::finish() {
  const double began = now();
  const auto has_time = [&] {
    const bool has_finding = std::ranges::any_of(
        ledger_.entries(), [](auto& it) { return it.state == Ledger::State::kFound; });
    return now() - began < (has_finding ? kFinishSeconds : kFinishSecondsWithoutFinding);
  };
  for (std::deque<PutOff>* queue : {&inherited_, &lone_calls_, &leftovers_}) {
    while (!queue->empty() && has_time()) take_next(*queue);
    for (const PutOff& failing : *queue) triage_.leave({failing.program, failing.result});
  }
}

}  // namespace dangle
