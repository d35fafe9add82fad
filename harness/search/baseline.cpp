#include "search/baseline.h"

#include "diagnose/confirm.h"

namespace dangle {

void compare_with_baseline(Finding& finding, const CampaignOptions& options) {
  constexpr int kRounds = 4;
  if (!options.baseline || finding.script.empty()) return;
  const std::string script = options.adapt(finding.script, *options.baseline);
  // Where a corrupt heap gives way is chance, so one script may show several causes in one build.
  std::vector<std::string> ours = {finding.cause}, theirs;
  for (int round = 0; round < kRounds; ++round) {
    const Replay before = replay_stored(*options.baseline, finding, script);
    if (before.finding) theirs.push_back(before.finding->cause);
    if (round == 0)
      finding.status_reason =
          before.finding ? "the baseline fails in another way: " + before.finding->title
          : before.state == Replay::State::kPasses
              ? "it passes on the baseline"
              : "it cannot run on the baseline, which may lack its API: " + before.reason;
    if (theirs.empty()) return;
    if (std::ranges::find_first_of(ours, theirs) == ours.end())
      if (const Replay again = replay_stored(options.target, finding, finding.script);
          again.finding)
        ours.push_back(again.finding->cause);
    if (std::ranges::find_first_of(ours, theirs) == ours.end()) continue;
    finding.status = Status::kInBaseline;
    finding.status_reason.clear();
    return;
  }
}

}  // namespace dangle
