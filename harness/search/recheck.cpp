#include "search/recheck.h"

#include <fmt/core.h>

#include <atomic>
#include <future>

#include "diagnose/confirm.h"
#include "search/baseline.h"
#include "targets/fuzz_target.h"

namespace dangle {
namespace {

Replay replay(const CampaignOptions& options, const Finding& finding) {
  if (finding.target.empty()) {
    if (finding.script.starts_with(kWholeCommandMark))
      return {.reason = "its script runs a whole command; run that under dangle stress"};
    return replay_stored(options.target, finding, options.adapt(finding.script, options.target));
  }
  if (fuzz_targets().empty()) return {.reason = "there is no fuzz target here to replay it with"};
  const std::optional<Finding> again =
      run_fuzz_target(find_fuzz_target(finding.target), finding.input);
  return {again ? Replay::State::kFails : Replay::State::kPasses, again};
}

void update(Finding& finding, const Replay& replay) {
  finding.status_reason = replay.state == Replay::State::kCannotRun ? replay.reason : "";
  if (!replay.finding) {
    finding.status = replay.state == Replay::State::kPasses ? Status::kFixed : Status::kCannotRun;
    return;
  }
  const Finding& again = *replay.finding;
  finding.status = finding.status == Status::kFixed ? Status::kBackAgain : Status::kStillFailing;
  finding.failure = again.failure;
  finding.detector = again.detector;
  finding.environment = again.environment;
  if (finding.runs == 0) finding.runs = finding.failures = 1;
  // A finding keeps the cause that it was given, since some scripts fail in more ways than one.
  if (finding.diagnosis || !finding.target.empty()) return;
  finding.cause = again.cause;
  finding.title = again.title;
  finding.verdict = again.verdict;
  finding.bug_class = again.bug_class;
  finding.origin = again.origin;
  finding.diagnosis = again.diagnosis;
}

// One of release 0.1 moves to its present id, unless another has that.
void rename_if_due(const fs::path& out, Finding& finding) {
  const fs::path from = out / "findings" / finding.id,
                 to = out / "findings" / finding_id(finding.cause);
  if (!finding.diagnosis || fs::exists(to)) return;
  const std::string earlier = std::exchange(finding.id, to.filename());
  finding.add_alias(earlier);
  if (!fs::exists(from)) return;
  fs::copy(from, to, fs::copy_options::recursive);
  save_finding(out, finding);
  fs::remove_all(from);
}

}  // namespace

std::vector<Finding> recheck(const CampaignOptions& options, KnownBugs& known, bool (*stop)()) {
  std::vector<Finding> findings;
  if (fs::exists(options.out / "findings")) findings = load_findings(options.out);
  for (const KnownBug& bug : options.known)
    if (bug.can_be_replayed() && std::ranges::none_of(findings, [&](const Finding& each) {
          return each.id == bug.id || std::ranges::count(each.aliases, bug.id);
        })) {
      findings.push_back(finding_of(bug));
      findings.back().python = options.target.python;
      findings.back().package = options.target.package;
    }
  if (findings.empty()) return findings;
  fmt::print(stderr, "Replaying {} earlier findings\n", findings.size());

  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t at = 0; !stop() && (at = next++) < findings.size();) {
      const Replay again = replay(options, findings[at]);
      update(findings[at], again);
      if (again.finding) compare_with_baseline(findings[at], options);
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(options.jobs);
  for (size_t i = 0; i < options.jobs; ++i) threads.push_back(std::async(std::launch::async, work));
  for (std::future<void>& thread : threads) thread.get();
  findings.resize(std::min<size_t>(next, findings.size()));

  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    known.note_replay(finding);
    // Two entries of the known-bug file may turn out to be one bug.
    const auto same = std::ranges::find(kept, finding.cause, &Finding::cause);
    if (same != kept.end() && finding.diagnosis && finding.hits == 0) {
      same->add_alias(finding.id);
      continue;
    }
    rename_if_due(options.out, finding);
    kept.push_back(std::move(finding));
  }
  for (Finding& finding : kept) {
    known.mark(finding, options.target);
    save_finding(options.out, finding);
  }
  return kept;
}

}  // namespace dangle
