// What a job does with a failure: counts it against a known cause, or makes a finding of it.
#pragma once

#include <map>

#include "diagnose/investigate.h"
#include "search/job.h"

namespace dangle {

class Triage {
 public:
  Triage(const JobSetting& setting, Laboratory& laboratory)
      : setting_(setting), ledger_(setting.ledger), laboratory_(laboratory) {}

  bool count_as_known(const RunResult& result);  // False if it suspects no known cause.

  // Failures that look alike and keep leading nowhere are looked into ever more rarely.
  bool is_due(const RunResult& result);
  void investigate(const Program& program, const RunResult& result);

 private:
  fs::path doubt_file(const Case& failing) const;
  void save_doubt(const Case& failing) const;
  void give_up_on(const Case& failing);
  bool save(const Case& failing, double began) const;  // False if its script passes.

  const JobSetting& setting_;
  Ledger& ledger_;
  Laboratory& laboratory_;
  std::map<std::string, uint64_t> lookalikes_;  // By the likeliest cause before minimising.
};

}  // namespace dangle
