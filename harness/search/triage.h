// What a job does with a failure: counts it against a known cause, or makes a finding of it.
#pragma once

#include <map>

#include "diagnose/confirm.h"
#include "diagnose/known_bugs.h"
#include "search/groups.h"
#include "search/job.h"

namespace dangle {

class Triage {
 public:
  Triage(const JobSetting& setting, Minimizer& minimizer);

  // Goes by the facts of the run alone, which costs nothing. Whether that settles it.
  bool recognise(const RunResult& result, const Finding& seen);
  // Failures that look alike and keep leading nowhere are looked into ever more rarely.
  bool is_due(const RunResult& result, const Finding& seen);
  void investigate(const Program& program, const RunResult& result, const RunOptions& options);
  void leave(const Case& failing);  // Notes one that there was no time for, unless it is known.
  void avoid(const Suspicion& suspect);
  double cpu_seconds() const { return confirmer_.cpu_seconds(); }

 private:
  bool count_as_known(const Finding& seen);
  void settle(Ledger::Entry& entry, const Case& failing, double began);
  void save(Ledger::Entry& entry, Finding finding, double began);
  fs::path doubt_file(const Case& failing) const;
  void save_doubt(const Case& failing, const std::string& reason) const;

  const JobSetting& setting_;
  Ledger& ledger_;
  Minimizer& minimizer_;
  Confirmer confirmer_;
  KnownBugs known_;
  Groups groups_;
  std::map<std::string, uint64_t> lookalikes_;  // By the cause and the suspect before minimising.
};

}  // namespace dangle
