#include "diagnose/confirm.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "diagnose/derive.h"
#include "diagnose/surroundings.h"
#include "program/text.h"
#include "support/error.h"
#include "support/usage.h"

namespace dangle {
namespace {

using enum Replay::State;

// So long without progress is a hang: for a stored script, for one that a worker has just run
// without hanging, for one that hung there, and for a repeat of that.
constexpr double kStoredSeconds = 20, kScriptSeconds = 3, kHangSeconds = 1,
                 kRepeatedHangSeconds = 0.2;
// The last two are shorter if the model knows why it hangs, so that it is no call that is only
// slow.
constexpr double kShareIfExplained = 0.4;
constexpr double kPlainSeconds = 0.5;  // The least, for a run without a detector.
constexpr double kSleepSeconds = 10;
constexpr int kReplays = 3, kFlakyReplays = 10;

ScriptOptions options_for(Memory memory, double seconds, bool in_full) {
  ScriptOptions options{.detectors = {memory}, .seconds = seconds, .symbolize = in_full};
  options.confine = [in_full](Launch& launch, const fs::path&) {
    spare_idle_threads(launch.environment);
    if (!in_full) spare_stacks(launch.environment);
  };
  return options;
}

bool has_slept(const ScriptResult& result) {
  return result.failure && result.failure->detail.starts_with("it slept");
}

ScriptResult run_once(const Target& target, const std::string& script, Memory memory,
                      double seconds, bool in_full) {
  ScriptResult result = run_script(target, script, options_for(memory, seconds, in_full));
  // It may be waiting for another process, or for its turn, which a busy machine slows without
  // bound.
  const bool deserves_more =
      has_slept(result) || (result.ran_out_of_time && seconds > kHangSeconds);
  if (!deserves_more || !in_full || seconds >= kSleepSeconds) return result;
  return run_script(target, script, options_for(memory, kSleepSeconds, in_full));
}

// A binding that raises at the hazard is safe. One that raises on the way there proves nothing.
bool is_refusal(const ScriptResult& result, const Finding& stored) {
  const Sites& sites = stored.failure.sites;
  int hazard = sites.used ? sites.used->line : 0;
  if (sites.freed && sites.freed->line > 0 && (hazard == 0 || sites.freed->line < hazard))
    hazard = sites.freed->line;
  for (const std::string_view lacks :
       {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "SyntaxError",
        "IndentationError", "MemoryError"})
    if (result.exception == lacks) return false;
  // Elsewhere it means that a signature has changed.
  if (result.exception == "TypeError" && stored.bug_class != BugClass::kConstructor &&
      stored.bug_class < BugClass::kOther)
    return false;
  return hazard > 0 && result.exception_line >= hazard;
}

// Empty if a run without a failure shows that there is none.
std::string doubt_about(const ScriptResult& result, const Finding& stored) {
  if (!result.degraded.empty()) return result.degraded.front();
  if (!result.was_armed) return "the detector was not armed";
  if (result.ran_out_of_time) return "it was still at work at the time limit";
  if (!result.exception.empty() && !is_refusal(result, stored))
    return fmt::format("{}: {}, at line {}", result.exception, one_line(result.message, 200),
                       result.exception_line);
  if (result.exception.empty() && result.exit_code != 0)
    return fmt::format("it exited by itself with status {}", result.exit_code);
  const bool had_calls = stored.diagnosis && !stored.diagnosis->failed_in.empty();
  return result.called_binding || (!had_calls && !declared(stored.script, "cause").empty())
             ? ""
             : "it never called the binding";
}

std::string header_for(const Finding& finding) {
  return fmt::format("# cause: {}\n# verdict: {}\n", finding.cause, name_of(finding.verdict));
}

}  // namespace

Finding finding_of(const ScriptResult& result, const Target& target, const std::string& script,
                   const Detectors& detectors) {
  Finding finding = diagnose(*result.failure, script);
  place_finding(finding, result.modules, target.checks_all ? "" : target.package);
  finding.python = target.python;
  if (finding.package.empty()) finding.package = target.package;
  finding.detector = name_of(detectors, target);
  finding.script = script;
  finding.runs = finding.failures = 1;
  return finding;
}

std::string plain_outcome(const ScriptResult& result, std::string_view script) {
  if (script.find("dangle_refuse_allocation") != std::string_view::npos)
    return "cannot refuse the allocation";
  if (result.failure && result.failure->is_check) return "fails its assertion";
  if (result.ran_out_of_time || (result.failure && result.failure->kind == Kind::kHang))
    return "hangs";
  if (result.exit_code > 128)
    return fmt::format("dies of SIG{}", sigabbrev_np(result.exit_code - 128));
  return result.exception.empty() ? fmt::format("exits with {}", result.exit_code)
                                  : "raises " + result.exception;
}

ScriptResult Confirmer::repeat(const std::string& script, Memory memory, double seconds,
                               const std::function<bool(const ScriptResult&)>& is_expected) {
  const Target& target = binding_.target;
  ScriptForks& forks =
      forks_.try_emplace(memory, target, options_for(memory, kScriptSeconds, false)).first->second;
  std::optional<ScriptResult> result = forks.run(script, seconds);
  return result && is_expected(*result)
             ? std::move(*result)
             : run_once(target, script, memory, std::max(seconds, kHangSeconds), false);
}

double Confirmer::cpu_seconds() const {
  double seconds = 0;
  for (const auto& [memory, forks] : forks_) seconds += forks.cpu_seconds();
  return seconds;
}

Replay Confirmer::confirm(const Case& failing) {
  const Catalogue& catalogue = binding_.catalogue;
  const Target& target = binding_.target;
  const Finding expected = diagnose(failing.result);
  // Under a script's slower fence, an endless recursion can take many seconds to fill the stack.
  const bool hangs = expected.failure.kind == Kind::kHang || expected.failure.overflows_stack();
  const double share =
      expected.failure.kind == Kind::kHang && failing.suspect().rank <= Rank::kDamage
          ? kShareIfExplained
          : 1;
  const double first_patience = hangs ? share * kHangSeconds : kScriptSeconds,
               patience = hangs ? share * kRepeatedHangSeconds : kScriptSeconds;
  // Two threads may miss each other by chance, the more so on a busy machine.
  const bool races = has_probe(catalogue, failing.program, Probe::kRace);
  Replay replay{kPasses, {}, "its script passes"};
  // Most scripts can do without the set-up, and are shorter for it.
  for (const bool with_setup : {false, true}) {
    if (with_setup && catalogue.setup.empty()) break;
    const std::string code = print_script(
        catalogue, failing.program, {failing.result.outcomes, failing.result.check, with_setup});
    const std::string script = header_for(expected) + code;
    // Without the set-up it may pass, or fail sooner for the lack of that.
    const auto is_the_same = [&](const ScriptResult& result) {
      return result.failure && diagnose(*result.failure, script).id == expected.id;
    };
    const bool lacks_setup = !with_setup && !catalogue.setup.empty();
    if (lacks_setup &&
        !is_the_same(repeat(script, failing.memory, patience, [](auto&) { return true; })))
      continue;
    double began = 0;
    ScriptResult first;
    int runs = 0;
    do {
      began = now();
      first = run_once(target, script, failing.memory, first_patience, true);
    } while (++runs < (races ? kFlakyReplays : 1) && !first.failure);
    // Without a detector the script is quicker, unless it runs wild in freed memory.
    const double plain_patience = std::min(patience, std::max(kPlainSeconds, 2 * (now() - began)));
    if (!first.failure) {
      // A script may be too big for the fence, and that says nothing of the next.
      const auto is_unchecked = [](const ScriptResult& it) {
        return !it.was_armed || !it.degraded.empty();
      };
      if (is_unchecked(first) && is_unchecked(run_once(target, "import " + target.package + "\n",
                                                       failing.memory, kScriptSeconds, true)))
        throw Error("scripts cannot be checked here, so no finding could be confirmed: " +
                    doubt_about(first, {}));
      if (is_unchecked(first) || !first.exception.empty())
        replay = {kCannotRun, {}, doubt_about(first, {})};
      continue;
    }
    if (lacks_setup && !is_the_same(first)) continue;
    Finding finding = finding_of(first, target, script, {failing.memory});
    const auto fails_alike = [&](const ScriptResult& result) {
      return result.failure && result.failure->kind == first.failure->kind;
    };
    if (lacks_setup) finding.runs = finding.failures = 2;  // A fork has failed on this very script.
    finding.runs += runs - 1;
    for (; finding.runs < (finding.flaky() ? kFlakyReplays : kReplays); ++finding.runs)
      finding.failures += repeat(script, failing.memory, patience, fails_alike).failure.has_value();
    // A fork may wait for a thread that it does not have.
    const auto waits_for_nothing = [&](const ScriptResult& result) {
      return !has_slept(result) || has_slept(first);
    };
    finding.plain_run =
        plain_outcome(failing.memory == Memory::kPlain
                          ? first
                          : repeat(script, Memory::kPlain, plain_patience, waits_for_nothing),
                      script);
    finding.script = header_for(finding) + code;
    finding.program = print_program(catalogue, failing.program);
    // Release 0.1 named a finding after its best suspect.
    if (catalogue.profiles.size() > 1) finding.add_alias(finding_id(failing.suspect().text));
    return {kFails, std::move(finding)};
  }
  return replay;
}

Replay replay_stored(const Target& target, const Finding& stored, const std::string& script) {
  if (script.find_first_not_of(" \r\n") == std::string::npos)
    return {kCannotRun, {}, "its script is missing or empty"};
  std::array detectors = {Memory::kGuard, Memory::kReuse, Memory::kPlain};
  std::ranges::partition(detectors, [&](Memory memory) {
    return name_of(Detectors{memory}, target) == stored.detector;
  });
  const bool hangs = stored.failure.kind == Kind::kHang;
  Replay replay{kPasses, {}, "its script passes"};
  for (int round = 0; round < (stored.runs == stored.failures ? 1 : kFlakyReplays); ++round) {
    for (const Memory memory : detectors) {
      const ScriptResult result =
          run_once(target, script, memory, hangs ? kHangSeconds : kStoredSeconds, true);
      if (result.failure) return {kFails, finding_of(result, target, script, {memory})};
      if (std::string doubt = doubt_about(result, stored);
          !doubt.empty() && replay.state == kPasses)
        replay = {kCannotRun, {}, std::move(doubt)};
    }
    if (replay.state == kCannotRun) break;
  }
  // A script that was cut short passes too.
  const std::optional<Site>& used = stored.failure.sites.used;
  if (replay.state == kPasses && used && fs::path(used->file).filename() == "repro.py" &&
      !used->source.empty() && stored.script.find(used->source) == std::string::npos)
    return {kCannotRun, {}, "its script no longer has the line that failed"};
  return replay;
}

}  // namespace dangle
