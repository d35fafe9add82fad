#include "repro/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "diagnose/replay.h"
#include "repro/match.h"
#include "search/campaign.h"
#include "support/error.h"
#include "targets/fuzz_target.h"

namespace dangle {
namespace {

constexpr uint64_t kArtifactRuns = 3;

Outcome outcome_of(const Target& target, std::optional<Finding> finding, std::string otherwise) {
  Outcome outcome{.python = target.python, .package = target.package};
  if (finding) {
    outcome.state = Outcome::State::kFails;
    outcome.finding = std::move(finding);
  } else {
    outcome.reason = std::move(otherwise);
  }
  return outcome;
}

}  // namespace

Outcome program_outcome(const Target& target, const std::string& program,
                        const std::vector<std::string>& action_files) {
  try {
    return outcome_of(target, replay_program(target, program, action_files),
                      "the program ran to its end");
  } catch (const Error& error) {  // Another build may have the API that this one lacks.
    Outcome outcome = outcome_of(target, std::nullopt, one_line(error.what()));
    outcome.state = Outcome::State::kCannotRun;
    return outcome;
  }
}

Outcome artifact_outcome(const Input& input, const Pressure& pressure) {
  std::vector<std::string> names;
  for (const fs::path& fuzzer : input.fuzzers) {
    names.push_back(fuzzer.filename());
    fmt::print(stderr, "Running {}\n", names.back());
    std::optional<Finding> finding = run_fuzz_target(fuzzer, input.text, pressure.seconds);
    if (!finding) continue;
    const uint64_t runs = pressure.runs > 0 ? pressure.runs : kArtifactRuns;
    for (; std::cmp_less(finding->runs, runs); ++finding->runs) {
      finding->failures += run_fuzz_target(fuzzer, input.text, pressure.seconds) ? 1 : 0;
    }
    return {.state = Outcome::State::kFails, .python = fuzzer, .finding = std::move(finding)};
  }
  return {.python = input.fuzzers.size() == 1 ? input.fuzzers[0] : input.fuzzers[0].parent_path(),
          .reason = fmt::format("no failure in {}", fmt::join(names, ", "))};
}

Outcome search_outcome(const Target& target, const CrashLog& log, double seconds, uint64_t seed,
                       const fs::path& out) {
  const ScratchFolder scratch;
  const std::vector<std::string> focus = calls_named_by(log.failure);
  fmt::print(stderr, "Searching for {} s{}{}\n", seconds,
             focus.empty() ? "; the log names no calls to favour" : ", favouring ",
             one_line(fmt::format("{}", fmt::join(focus, ", "))));
  const std::vector<Finding> findings =
      run_campaign({.target = target,
                    .seconds = seconds,
                    .jobs = std::max(std::thread::hardware_concurrency(), 1U),
                    .seed = seed,
                    .strict = true,  // The reporter's crash may be misuse.
                    .out = out.empty() ? scratch.path() / "out" : out,
                    .focus = focus,
                    // Discovery takes much of a short search, and a profile has actions enough.
                    .discover = target.profiles.names.size() == 1});
  std::vector<Precedent> found;
  for (const Finding& finding : findings) {
    if (finding.status != Status::kFixed) found.push_back(precedent_of(finding));
  }
  const std::vector<Match> matches = rank_matches(log.failure, {}, found);
  std::optional<Finding> best;
  if (!matches.empty() && matches.front().grade == Match::Grade::kClose) {
    best = *std::ranges::find(findings, matches.front().id, &Finding::id);
  }
  return outcome_of(target, std::move(best),
                    fmt::format("no matching failure turned up in a search of {} s, which found {} "
                                "others; {} of them could show as this log does",
                                seconds, found.size(), matches.size()));
}

}  // namespace dangle
