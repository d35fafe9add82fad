#include "search/runner.h"

#include <algorithm>

#include "program/teardown.h"
#include "search/probes.h"

namespace dangle {
namespace {

constexpr double kPatience = 0.5;
constexpr size_t kMostPutOff = 2000;

// A call that crashes or hangs by itself is worth a finding, but not the time of the search.
bool is_lone_call(const Finding& seen) {
  return seen.diagnosis->hazard == Hazard::kFailedCall && seen.bug_class >= BugClass::kOther;
}

}  // namespace

Runner::Runner(const JobSetting& setting)
    : catalogue_(setting.binding.catalogue),
      minimizer_(setting.binding),
      triage_(setting, minimizer_) {}

double Runner::cpu_seconds() {
  const Usage own = usage_of(getpid());
  double seconds = own.own_seconds + own.children_seconds;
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
  RunResult result = worker.run(with_teardown(catalogue_, program), options, kPatience);
  if (!result.failure) return result;
  ++crashes_;
  if (is_fair_answer(catalogue_, program, result)) return result;
  const Finding seen = diagnose(result);
  if (triage_.recognise(result, seen) || !triage_.is_due(result, seen)) return result;
  PutOff failing{program, result, options};
  std::deque<PutOff>* queue = is_lone_call(seen)                  ? &lone_calls_
                              : seen.origin == Origin::kInherited ? &inherited_
                                                                  : nullptr;
  if (!queue) {
    investigate(failing);
  } else if (queue->size() < kMostPutOff) {
    // By its turn, the search has learned to leave out the very step that fails.
    failing.options.avoid = false;
    triage_.avoid(result.suspects.front());
    queue->push_back(std::move(failing));
  }
  return result;
}

void Runner::catch_up(bool is_pressed) {
  const bool takes_inherited = !inherited_.empty() && !(is_pressed && inherited_share_.is_spent());
  if (!takes_inherited && (lone_calls_.empty() || lone_calls_share_.is_spent())) return;
  std::deque<PutOff>& queue = takes_inherited ? inherited_ : lone_calls_;
  const PutOff failing = std::move(queue.front());
  queue.pop_front();
  const double began = now();
  const Finding seen = diagnose(failing.result);
  if (seen.diagnosis->hazard >= Hazard::kFailedCall || !triage_.recognise(failing.result, seen))
    investigate(failing);
  (takes_inherited ? inherited_share_ : lone_calls_share_).spend(now() - began);
}

}  // namespace dangle
