#include "worker/script.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <sstream>

#include "support/error.h"

namespace dangle {
namespace {

constexpr int kStarted = 9;  // STARTED_DESCRIPTOR in dangle_hook.py
constexpr double kStartUpSeconds = 120;
// A hang is reported from inside. A script that makes progress is killed after this many limits.
constexpr double kLimitsWithProgress = 6;
constexpr size_t kMaxOutput = size_t{1} << 20;
// Not the caller's name for it, which might hide a module that the script imports.
constexpr const char* kScriptFile = "repro.py";

// The note holds the class, the line and the text.
void read_exception(const std::string& note, ScriptResult& result) {
  if (note.empty()) return;
  result.exception = line_of(note, 1);
  result.exception_line = static_cast<int>(std::strtol(line_of(note, 2).c_str(), nullptr, 10));
  result.message = note.substr(note.find('\n', note.find('\n') + 1) + 1);
}

Failure failed_assertion(const std::string& message, int line) {
  Failure failure{.kind = Kind::kWrongResult, .detail = line_of(message, 1), .is_check = true};
  const size_t colon = failure.detail.find(':');
  const auto kind = kind_named(failure.detail.substr(0, colon));
  if (kind && colon != std::string::npos) {
    failure.kind = *kind;
    failure.detail = line_of(failure.detail.substr(colon + 1), 1);
  }
  if (failure.detail.empty()) failure.detail = "an assertion failed";
  failure.sites.used = Site{.file = kScriptFile, .line = line};
  return failure;
}

}  // namespace

ScriptResult run_script(const Target& target, const std::string& source,
                        const ScriptOptions& options) {
  const ScratchFolder scratch;
  const fs::path reports = scratch.path() / ".reports";
  write_file(scratch.path() / kScriptFile, source);
  Launch launch{.argv = {target.python, kScriptFile}, .folder = scratch.path()};
  arm_program(launch.environment, target,
              {options.detectors, /*fence_everything=*/true, options.symbolize}, reports);
  launch.environment["DANGLE_SCRIPT_SECONDS"] = fmt::format("{}", options.seconds);
  launch.environment["PYTHONUNBUFFERED"] = "1";  // Or a crash would lose what was printed.
  launch.environment.emplace("PYTHONHASHSEED", "0");
  launch.environment.erase("PYTHONOPTIMIZE");  // It would remove the script's assertions.
  if (options.confine) options.confine(launch, scratch.path());
  target.confine(launch, scratch.path(), false);
  Completed done = run(launch, options.seconds * kLimitsWithProgress, {}, kMaxOutput,
                       StartUp{kStarted, kStartUpSeconds});
  if (!done.started) {
    const std::string note = read_note(reports, "unimportable");
    throw Error(fmt::format("{} could not import {} under the detectors: {}", target.python,
                            target.package,
                            !note.empty()      ? note
                            : done.timed_out   ? "it took too long"
                            : done.err.empty() ? "the process exited without a word"
                                               : done.err.substr(0, 2000)));
  }

  ScriptResult result;
  result.exit_code =
      WIFEXITED(done.status) ? WEXITSTATUS(done.status) : 128 + WTERMSIG(done.status);
  result.degraded = degradations(reports);
  std::getline(std::istringstream(read_note(reports, "limits")), result.limits);
  read_exception(read_note(reports, "exception"), result);
  result.failure =
      collect_failure(reports, done.timed_out ? 0 : done.status, done.err, options.symbolize);
  result.ran_out_of_time = !result.failure && done.timed_out;
  result.was_armed = was_armed(reports);
  result.called_binding = fs::exists(reports / "called");
  result.modules = checked_modules(reports);
  if (result.exception == "AssertionError") {
    const Facts facts =
        result.failure && result.failure->is_check ? result.failure->facts : Facts();
    // It came first, so it counts even if the interpreter then crashed on its way out.
    result.failure = failed_assertion(std::exchange(result.message, {}),
                                      std::exchange(result.exception_line, 0));
    result.failure->log = done.err;
    result.failure->facts = facts;
    result.exception.clear();
  }
  if (result.failure) {
    for (const SiteRole& role : kRoles) {
      std::optional<Site>& site = result.failure->sites.*role.site;
      if (!site || fs::path(site->file).filename() != kScriptFile) continue;
      site->file = options.name;
      site->source = line_of(source, site->line);
    }
  }
  result.out = std::move(done.out);
  result.err = std::move(done.err);
  return result;
}

}  // namespace dangle
