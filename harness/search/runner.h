// Runs a job's programs, and decides when each failure is looked into.
#pragma once

#include <deque>
#include <set>

#include "search/budget.h"
#include "search/triage.h"

namespace dangle {

class Runner {
 public:
  explicit Runner(const JobSetting& setting);

  Minimizer& minimizer() { return minimizer_; }

  // Adds the teardown. A failure is counted, looked into at once, or put off.
  RunResult run(Worker& worker, const Program& program, const RunOptions& options);

  // Looks into one failure that was put off: an inherited bug, or else, within a share of the time,
  // a call that fails by itself. Hangs and likely repeats also wait while `has_sweeps`.
  void catch_up(bool has_sweeps);
  void catch_up_with_all();  // Or until the ledger says stop.
  // At the end of the search, so that no failure that was put off goes unmentioned.
  void finish();

  double cpu_seconds();  // Of the job and all its processes.
  double triage_cpu_seconds() const { return triage_cpu_seconds_; }
  double triage_seconds() const { return triage_seconds_; }
  uint64_t programs() const { return programs_; }
  uint64_t crashes() const { return crashes_; }

 private:
  struct PutOff {
    Program program;
    RunResult result;
    RunOptions options;
  };

  void investigate(const PutOff& failing);
  void take_next(std::deque<PutOff>& queue);

  const Catalogue& catalogue_;
  Ledger& ledger_;
  Minimizer minimizer_;
  Triage triage_;
  std::deque<PutOff> lone_calls_, inherited_, leftovers_;
  std::set<std::string> causes_put_off_;
  Budget lone_calls_share_{0.3}, hangs_share_{0.1};
  uint64_t programs_ = 0, crashes_ = 0;
  double triage_cpu_seconds_ = 0, triage_seconds_ = 0;
};

}  // namespace dangle
