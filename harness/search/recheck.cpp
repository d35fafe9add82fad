#include "search/recheck.h"

#include <fmt/core.h>

#include <atomic>
#include <future>

#include "diagnose/investigate.h"
#include "targets/fuzz_target.h"

namespace dangle {
namespace {

Finding from_known(const KnownBug& bug, const Target& target) {
  Finding finding{
      .id = bug.id, .cause = bug.cause, .title = bug.cause.empty() ? bug.id : bug.cause};
  finding.failure = bug.seen.value_or(Failure{});
  finding.hits = 0;
  finding.python = target.python;
  finding.package = target.package;
  finding.script = bug.script;
  return finding;
}

void replay(const Target& target, Finding& finding) {
  std::array detectors = {Memory::kGuard, Memory::kReuse, Memory::kPlain};
  std::ranges::partition(detectors, [&](Memory memory) {
    return name_of(Detectors{memory}, target) == finding.detector;
  });
  std::optional<Finding> again;
  if (finding.target.empty())
    again = replay_script(target, finding.script, detectors, finding.failure.kind == Kind::kHang,
                          /*replays=*/1);
  else if (fuzz_targets().empty())
    return;  // There is nothing here to replay it with.
  else
    again = run_fuzz_target(find_fuzz_target(finding.target), finding.input);
  if (!again) {
    finding.status = Status::kFixed;
    return;
  }
  finding.status = finding.status == Status::kFixed ? Status::kBackAgain : Status::kStillFailing;
  finding.failure = again->failure;
  finding.detector = again->detector;
  if (finding.runs > 0) return;
  finding.title = again->title;
  finding.verdict = again->verdict;
  finding.runs = finding.failures = 1;
}

}  // namespace

std::vector<Finding> recheck(const CampaignOptions& options, bool (*stop)()) {
  std::vector<Finding> findings;
  if (fs::exists(options.out / "findings")) findings = load_findings(options.out);
  for (const KnownBug& bug : options.known)
    if (!bug.script.empty() && std::ranges::count(findings, bug.id, &Finding::id) == 0)
      findings.push_back(from_known(bug, options.target));
  if (findings.empty()) return findings;
  fmt::print(stderr, "Replaying {} earlier findings\n", findings.size());
  mark_known(findings, options.known);

  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t at = 0; !stop() && (at = next++) < findings.size();) {
      replay(options.target, findings[at]);
      save_finding(options.out, findings[at]);
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(options.jobs);
  for (size_t i = 0; i < options.jobs; ++i) threads.push_back(std::async(std::launch::async, work));
  for (std::future<void>& thread : threads) thread.get();
  findings.resize(std::min<size_t>(next, findings.size()));
  return findings;
}

}  // namespace dangle
