#include "targets/fuzz_target.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "findings/frames.h"
#include "logs/log.h"
#include "support/error.h"
#include "support/home.h"
#include "support/process.h"

namespace dangle {
namespace {

constexpr double kStartUpSeconds = 60;

bool is_executable(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

std::string cause_of(const std::string& target, const Failure& failure, std::string_view log) {
  if (log.find("ASSERTION FAILED: " + failure.detail) != std::string_view::npos) {
    return failure.detail;
  }
  const auto& site = failure.sites.used ? failure.sites.used : failure.sites.allocated;
  // Where a hang is caught is chance.
  const auto functions = site && failure.kind != Kind::kHang ? telling_functions(site->frames)
                                                             : std::vector<std::string>();
  return fmt::format("{} in {}", name_of(failure.kind),
                     functions.empty() ? target : functions.front());
}

}  // namespace

std::vector<fs::path> fuzz_targets() {
  const fs::path tree = package_folder().parent_path().parent_path();
  std::vector<fs::path> targets;
  for (const fs::path& folder : {tree / "fuzzers", tree.parent_path() / "asan" / "fuzzers"}) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      const fs::path& file = entry.path();
      if (file.string().ends_with("_fuzzer") && is_executable(file)) targets.push_back(file);
    }
    if (!targets.empty()) break;
  }
  std::ranges::sort(targets);
  return targets;
}

fs::path find_fuzz_target(const std::string& name_or_path) {
  std::string names;
  for (const fs::path& target : fuzz_targets()) {
    const std::string name = target.filename();
    if (name == name_or_path || name == name_or_path + "_fuzzer") return target;
    names += (names.empty() ? "" : ", ") + name;
  }
  if (name_or_path.find('/') != std::string::npos && is_executable(name_or_path)) {
    return fs::absolute(name_or_path);
  }
  throw Error(fmt::format(
      "there is no fuzz target {}; give --fuzzer the path of its executable, or {}",
      one_line(name_or_path), names.empty() ? "build the asan preset" : "one of " + names));
}

std::optional<Finding> run_fuzz_target(const fs::path& executable, std::string_view input,
                                       double seconds) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "input", input);
  const Completed done =
      run({.argv = {fs::absolute(executable), fmt::format("-timeout={:.0f}", std::ceil(seconds)),
                    "-rss_limit_mb=2560", "input"},
           .folder = scratch.path()},
          seconds + kStartUpSeconds, {}, size_t{1} << 20);
  if (done.status == 0 && !done.timed_out) return std::nullopt;

  const std::string name = executable.filename();
  std::optional<Failure> failure = parse_log(done.err);
  if (!failure && done.timed_out) failure = Failure{.kind = Kind::kHang, .detail = "never ended"};
  if (!failure)
    throw Error(
        fmt::format("{} failed without a report: {}", name, one_line(tail_of(done.err, 300))));
  Finding finding{.cause = cause_of(name, *failure, done.err), .runs = 1, .failures = 1};
  finding.id = finding_id(finding.cause);
  finding.title = finding.cause;
  finding.failure = std::move(*failure);
  finding.detector = "libFuzzer";
  finding.target = name;
  finding.input = input;
  return finding;
}

}  // namespace dangle
