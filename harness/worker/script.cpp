#include "worker/script.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <sstream>

#include "support/error.h"

namespace dangle {
namespace {

constexpr int kStarted = 9;  // STARTED_DESCRIPTOR in dangle_hook.py
constexpr double kStartUpSeconds = 120;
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

void ScriptFolder::start_over(const std::string& source) const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch_.path()))
    if (!entry.is_directory(ignored)) fs::remove(entry, ignored);
  for (const char* note : {"exception", "called"}) fs::remove(reports() / note, ignored);
  write_file(scratch_.path() / kScriptFile, source);
}

Launch ScriptFolder::launch(const Target& target, const ScriptOptions& options) const {
  Launch launch{.argv = {target.python, kScriptFile}, .folder = scratch_.path()};
  arm_program(launch.environment, target,
              {options.detectors, /*fence_everything=*/true, options.symbolize}, reports());
  launch.environment["DANGLE_SCRIPT_SECONDS"] = fmt::format("{}", options.seconds);
  launch.environment["PYTHONUNBUFFERED"] = "1";  // Or a crash would lose what was printed.
  launch.environment.emplace("PYTHONHASHSEED", "0");
  launch.environment.erase("PYTHONOPTIMIZE");  // It would remove the script's assertions.
  if (options.confine) options.confine(launch, scratch_.path());
  target.confine(launch, scratch_.path(), false);
  return launch;
}

ScriptResult ScriptFolder::result(Completed done, const std::string& source,
                                  const ScriptOptions& options) const {
  const fs::path reports = this->reports();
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

ScriptResult run_script(const Target& target, const std::string& source,
                        const ScriptOptions& options) {
  const ScriptFolder folder;
  folder.start_over(source);
  Completed done = run(folder.launch(target, options), options.seconds * kLimitsWithProgress, {},
                       kMaxOutput, StartUp{kStarted, kStartUpSeconds});
  if (!done.started) {
    const std::string note = read_note(folder.reports(), "unimportable");
    throw Error(fmt::format("{} could not import {} under the detectors: {}", target.python,
                            target.package,
                            !note.empty()      ? note
                            : done.timed_out   ? "it took too long"
                            : done.err.empty() ? "the process exited without a word"
                                               : done.err.substr(0, 2000)));
  }
  return folder.result(std::move(done), source, options);
}

}  // namespace dangle
