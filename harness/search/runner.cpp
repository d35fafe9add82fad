#include "search/runner.h"

#include <algorithm>

#include "program/teardown.h"

namespace dangle {
namespace {

constexpr double kPatience = 0.5;
constexpr size_t kMostPutOff = 2000;

// Giving up on a failed allocation is no bug, and neither is a leak on the way out.
bool is_fair_answer_to_refusal(const Catalogue& catalogue, const Program& program, Kind kind) {
  return kind > Kind::kRefcount && std::ranges::any_of(program, [&](const Step& step) {
           return catalogue.actions[step.action].probe == Probe::kRefuse;
         });
}

// A call that crashes or hangs by itself is worth a finding, but not the time of the search.
bool is_by_the_way(const Finding& seen, bool is_hazard) {
  return seen.bug_class == BugClass::kArgument ||
         (seen.bug_class == BugClass::kOther && !is_hazard && !seen.failure.is_check);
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

Runner::Ran Runner::run(Worker& worker, const Program& program, const RunOptions& options) {
  ++programs_;
  Ran ran{worker.run(with_teardown(catalogue_, program), options, kPatience)};
  if (!ran.result.failure) return ran;
  ++crashes_;
  if (is_fair_answer_to_refusal(catalogue_, program, ran.result.failure->kind)) return ran;
  const Finding seen = diagnose(ran.result);
  ran.is_hazard = seen.diagnosis->hazard < Hazard::kFailedCall;
  ran.is_known = triage_.recognise(ran.result, seen);
  if (ran.is_known || !triage_.is_due(ran.result, seen)) return ran;
  PutOff failing{program, ran.result, options};
  std::deque<PutOff>* queue = is_by_the_way(seen, ran.is_hazard)  ? &arguments_
                              : seen.origin == Origin::kInherited ? &inherited_
                                                                  : nullptr;
  if (!queue) {
    investigate(failing);
  } else if (queue->size() < kMostPutOff) {
    // By its turn, the search has learned to leave out the very step that fails.
    failing.options.avoid = false;
    triage_.avoid(ran.result.suspects.front());
    queue->push_back(std::move(failing));
  }
  return ran;
}

void Runner::catch_up(bool is_pressed) {
  const bool takes_inherited = !inherited_.empty() && !(is_pressed && inherited_share_.is_spent());
  if (!takes_inherited && (arguments_.empty() || arguments_share_.is_spent())) return;
  std::deque<PutOff>& queue = takes_inherited ? inherited_ : arguments_;
  const PutOff failing = std::move(queue.front());
  queue.pop_front();
  const double began = now();
  const Finding seen = diagnose(failing.result);
  if (seen.diagnosis->hazard >= Hazard::kFailedCall || !triage_.recognise(failing.result, seen))
    investigate(failing);
  (takes_inherited ? inherited_share_ : arguments_share_).spend(now() - began);
}

}  // namespace dangle
