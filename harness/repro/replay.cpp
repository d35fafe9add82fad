#include "repro/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "campaign/fuzz_target.h"
#include "repro/match.h"

namespace dangle {
namespace {

constexpr uint64_t kArtifactRuns = 3;

}  // namespace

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

}  // namespace dangle
