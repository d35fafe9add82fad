// A fuzzing campaign: its jobs, and its result folder.
#pragma once

#include <string>
#include <vector>

#include "findings/finding.h"
#include "findings/known.h"
#include "worker/target.h"

namespace dangle {

struct CampaignOptions {
  Target target;
  double seconds = 60;  // 0: until interrupted.
  uint64_t jobs = 1, seed = 0;
  std::optional<bool> strict;  // By default, whether the binding promises that dead handles raise.
  std::optional<Target> baseline;
  std::vector<std::string> fail_on;
  // Maps the imports of a stored script to a build.
  std::function<std::string(const std::string&, const Target&)> adapt =
      [](const std::string& script, const Target&) { return script; };
  fs::path out;
  fs::path record;                 // For a sample of the programs that pass; may be empty.
  std::vector<std::string> only;   // Shell patterns for the actions to draw; empty: all.
  std::vector<std::string> focus;  // Python API names to favour, such as "erase".
  std::vector<std::string> action_files;
  std::vector<fs::path> seed_folders;
  std::vector<KnownBug> known;
  bool discover = true;
  bool feedback = true;
  bool sweeps_only = false;
};

// A new member must not hide in a finding that is excused.
inline bool may_take_members(const Finding& finding) {
  return finding.diagnosis && finding.known.empty() && finding.status != Status::kInBaseline &&
         finding.verdict == Verdict::kBug;
}

// Every finding in `out` afterwards, by id. Shows progress on standard error. An interrupt ends it
// early and in order.
std::vector<Finding> run_campaign(const CampaignOptions& options);

}  // namespace dangle
