#include "repro/reproduce.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <set>
#include <sstream>
#include <thread>

#include "diagnose/confirm.h"
#include "diagnose/derive.h"
#include "logs/log_line.h"
#include "support/usage.h"

namespace dangle {
namespace {

using enum Outcome::State;

constexpr auto kLadder = std::to_array<Detectors>({
    {Memory::kGuard, Collect::kOff},
    {Memory::kGuard, Collect::kAlways},
    {Memory::kReuse, Collect::kOff},
    {Memory::kPlain, Collect::kOff},
});

constexpr uint64_t kUsualRuns = 5, kFewestRuns = 3;
constexpr double kQuickSeconds = 2;  // Past this, no more runs start than the fewest.

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

struct Line {
  std::string text;
  bool last = true;  // Only comments and closing brackets follow.
};

Line line_of(const std::string& source, int number) {
  Line found;
  std::istringstream lines(source);
  std::string line;
  for (int at = 1; std::getline(lines, line); ++at) {
    const size_t first = line.find_first_not_of(" \t)]}");
    if (at == number) found.text = log_line::trim(line);
    if (at > number && first != std::string::npos && line[first] != '#') found.last = false;
  }
  return found;
}

// A binding that raises at the hazard is safe. One that raises on the way there proves nothing.
bool is_refusal(const ScriptResult& result, const std::string& source) {
  const Line line = line_of(source, result.exception_line);
  if (result.exception_line == 0 || line.text.starts_with("raise ")) return false;
  const std::string& type = result.exception;
  const std::string& message = result.message;
  const bool generated = !declared(source, "cause").empty();
  if (type == "TypeError") return has_any(line.text, {"__new__"}) || (generated && line.last);
  if (type == "IndexError") return generated && line.last;
  if (type != "RuntimeError" && type != "ValueError" && type != "ReferenceError") return false;
  if (has_any(message, {"invalidated", "erased", "destroyed", "freed", "no longer", "detached",
                        "Detached", "still has uses", "still used", "owned by", "uninitiali"})) {
    return true;
  }
  if (has_any(message, {"parse", "Parse", "register", "pipeline", "load", "requires a Context",
                        "requires a Location", "No current"})) {
    return false;
  }
  return line.last || generated || has_any(line.text, {".erase(", "_CAPICreate"});
}

std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  return one_line(text.substr(text.rfind('\n') + 1), 200);
}

class Attempt {
 public:
  Attempt(const Sandbox& sandbox, const PastedScript& script, const Pressure& pressure)
      : sandbox_(sandbox), script_(script), pressure_(pressure) {}

  Outcome climb() {
    Outcome ending;
    uint64_t rounds = 0;
    bool was_too_slow_to_force = false;
    do {
      for (const Detectors& detectors : kLadder) {
        const ConfinedResult result = run(detectors, true);
        const bool forced = detectors.collect == Collect::kAlways;
        // A collection at every line can slow any script past its time.
        if (forced &&
            (result.ran_out_of_time || (result.failure && result.failure->kind == Kind::kHang))) {
          was_too_slow_to_force = true;
          continue;
        }
        for (const CheckedModule& module : result.modules) checked_.insert(module.package());
        if (result.failure) return measure(result, detectors, rounds + 1);
        Outcome judged = judge_ending(result, script_.source);
        // An exception may come of reading freed memory, so pressure goes on unless the script
        // plainly lacks something.
        if (!result.stopped.empty() || result.ran_out_of_time ||
            has_any(result.exception, {"Import", "Module", "Name"})) {
          return judged;
        }
        if (judged.state > ending.state) ending = std::move(judged);
      }
    } while (wants_more(++rounds, 1) && ending.state == kPasses);
    if (ending.state != kPasses) return ending;
    ending.reason = what_passed(rounds, was_too_slow_to_force);
    return ending;
  }

 private:
  std::string what_passed(uint64_t rounds, bool was_too_slow_to_force) const {
    std::vector<std::string> names;
    for (const Detectors& detectors : kLadder)
      if (detectors.collect != Collect::kAlways || !was_too_slow_to_force)
        names.push_back(name_of(detectors, sandbox_.target()));
    std::string text = fmt::format("no failure in {} {} under each of: {}", rounds,
                                   rounds == 1 ? "run" : "runs", fmt::join(names, "; "));
    if (was_too_slow_to_force) text += ". With a collection at every line it ran out of time";
    if (sandbox_.target().checks_all)
      text += fmt::format(". Checked: {}", fmt::join(checked_, ", "));
    return text;
  }

  ConfinedResult run(const Detectors& detectors, bool symbolize) const {
    return sandbox_.run(script_.source, {.detectors = detectors,
                                         .seconds = pressure_.seconds,
                                         .name = script_.name,
                                         .symbolize = symbolize});
  }

  bool wants_more(uint64_t done, uint64_t fewest) const {
    if (pressure_.runs > 0) return done < pressure_.runs;
    return done < fewest || (done < kUsualRuns && now() - start_ < kQuickSeconds);
  }

  // `runs` counts those made under these detectors so far, of which the last failed.
  Outcome measure(const ScriptResult& first, const Detectors& detectors, uint64_t runs) const {
    Finding finding = finding_of(first, sandbox_.target(), script_.source, detectors);
    for (const std::string& id : released_ids(*first.failure, script_.source))
      finding.add_alias(id);
    const uint64_t width = std::clamp(std::thread::hardware_concurrency(), 1U, 2U);
    while (wants_more(runs, kFewestRuns)) {
      std::vector<std::future<ConfinedResult>> batch;
      while (batch.size() < width && wants_more(runs, kFewestRuns)) {
        batch.push_back(std::async(std::launch::async, [&] { return run(detectors, false); }));
        ++runs;
      }
      for (auto& repeat : batch) finding.failures += repeat.get().failure ? 1 : 0;
    }
    finding.runs = static_cast<int>(runs);
    finding.plain_run = plain_outcome(
        detectors.memory == Memory::kPlain ? first : run({Memory::kPlain}, false), script_.source);
    return {.state = kFails, .finding = std::move(finding), .detectors = detectors};
  }

  const Sandbox& sandbox_;
  const PastedScript& script_;
  const Pressure& pressure_;
  std::set<std::string> checked_;
  const double start_ = now();
};

}  // namespace

Outcome judge_ending(const ConfinedResult& result, const std::string& source) {
  if (!result.stopped.empty()) return {.state = kCannotRun, .reason = "it " + result.stopped};
  if (result.ran_out_of_time)
    return {.state = kCannotRun,
            .reason = "it was slow, but still at work at the time limit; raise --timeout"};
  if (!result.was_armed)
    return {.state = kCannotRun,
            .reason = "the detector missed a planted use-after-free" +
                      (result.degraded.empty() ? "" : ": " + result.degraded[0])};
  if (!result.exception.empty()) {
    std::string reason = one_line(result.exception + ": " + result.message, 300);
    if (result.exception_line > 0) {
      reason += fmt::format(", at line {}: {}", result.exception_line,
                            one_line(line_of(source, result.exception_line).text, 120));
    }
    return {.state = is_refusal(result, source) ? kRefuses : kCannotRun, .reason = reason};
  }
  if (result.exit_code == 0 && !result.called_binding)
    return {.state = kCannotRun,
            .reason = "it never called an extension module, so nothing was checked"};
  if (result.exit_code == 0) return {};
  const std::string said = last_line(result.err.empty() ? result.out : result.err);
  return {.state = kCannotRun,
          .reason = fmt::format("it exited by itself with status {}{}{}", result.exit_code,
                                said.empty() ? "" : ", after printing: ", said)};
}

Outcome reproduce(const Sandbox& sandbox, const PastedScript& script, const Pressure& pressure) {
  Outcome outcome = script.problem.empty()
                        ? Attempt(sandbox, script, pressure).climb()
                        : Outcome{.state = kCannotRun, .reason = one_line(script.problem)};
  outcome.python = sandbox.target().python;
  outcome.package = outcome.finding ? outcome.finding->package : sandbox.target().package;
  outcome.isolated = sandbox.isolated();
  return outcome;
}

Outcome reproduce_any(const Sandbox& sandbox, const std::vector<PastedScript>& scripts,
                      const Pressure& pressure) {
  Outcome telling;
  for (size_t i = 0; i < scripts.size() && telling.state != kFails; ++i) {
    if (scripts.size() > 1) fmt::print(stderr, "Script {} of {}\n", i + 1, scripts.size());
    for (const std::string& note : scripts[i].notes) fmt::print(stderr, "  {}\n", one_line(note));
    Outcome outcome = reproduce(sandbox, scripts[i], pressure);
    if (i == 0 || outcome.state > telling.state) telling = std::move(outcome);
  }
  return telling;
}

}  // namespace dangle
