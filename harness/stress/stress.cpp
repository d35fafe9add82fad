#include "stress/stress.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include "stress/checks.h"
#include "support/error.h"
#include "support/usage.h"

namespace dangle {
namespace {

constexpr double kPollSeconds = 0.05;
// After a report, for the process to print its last words and its parent to pass them on.
constexpr double kLastWordsSeconds = 0.2;

volatile std::sig_atomic_t stop_signal = 0;

// Lends the terminal to the command's process group, which could otherwise not read from it.
class Foreground {
 public:
  explicit Foreground(pid_t group) : lent_(tcgetpgrp(STDIN_FILENO) == getpgrp()) {
    if (!lent_) return;
    std::signal(SIGTTOU, SIG_IGN);
    tcsetpgrp(STDIN_FILENO, group);
    kill(-group, SIGCONT);  // In case it has tried already.
  }
  ~Foreground() {
    if (lent_) tcsetpgrp(STDIN_FILENO, getpgrp());
  }
  Foreground(const Foreground&) = delete;
  Foreground& operator=(const Foreground&) = delete;

 private:
  bool lent_;
};

// While it lives, a request to stop only sets stop_signal, so that the command can be told.
class InterruptTrap {
 public:
  InterruptTrap() {
    struct sigaction trap{};
    trap.sa_handler = [](int caught) { stop_signal = caught; };
    trap.sa_flags = SA_RESTART;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &trap, &earlier_[number]);
  }
  ~InterruptTrap() {
    for (const auto& [number, action] : earlier_) sigaction(number, &action, nullptr);
  }
  InterruptTrap(const InterruptTrap&) = delete;
  InterruptTrap& operator=(const InterruptTrap&) = delete;

 private:
  std::map<int, struct sigaction> earlier_;
};

struct RunOutcome {
  int status = 0;
  std::vector<Finding> findings;
  bool has_new = false;

  bool failed_by_itself() const { return status != 0 && findings.empty(); }
};

RunOutcome run_once(const Launch& launch, const fs::path& reports, StressTriage& triage, int runs) {
  RunOutcome outcome;
  const auto add = [&](const std::vector<Failure>& failures) {
    for (const Failure& failure : failures) {
      if (outcome.has_new) return;
      outcome.findings.push_back(triage.add(failure, runs));
      outcome.has_new = triage.fails_the_run(outcome.findings.back());
    }
  };
  Process process(launch);
  const Foreground foreground(process.pid());
  while (!process.wait(kPollSeconds) && !outcome.has_new && !stop_signal)
    add(take_finished_reports(reports));
  if (stop_signal) kill(-process.pid(), stop_signal);
  const bool ended = process.wait(stop_signal ? 5 : kLastWordsSeconds).has_value();
  outcome.status = process.stop();
  add(take_reports(reports, true));

  // A stack overflow in a thread leaves no stack on which to write a report.
  const bool faulted = ended && WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGSEGV;
  if (faulted && outcome.findings.empty() && was_armed(reports))
    add({*collect_failure(reports, outcome.status, "", true)});
  return outcome;
}

double children_cpu_seconds() {
  rusage usage;
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

}  // namespace

std::string ending_of(int status) {
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  return fmt::format("signal {}, {}", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

int run_command(const Launch& launch) {
  const InterruptTrap trap;
  Process process(launch);
  const Foreground foreground(process.pid());
  while (!process.wait(kPollSeconds) && !stop_signal) continue;
  if (stop_signal) {
    kill(-process.pid(), stop_signal);
    process.wait(5);
  }
  return process.stop();
}

Stressed stress(StressOptions options, uint64_t repeats) {
  const double start = now();
  const ScratchFolder reports;
  StressTriage triage(options, reports.path());
  Launch launch{.argv = options.command,
                .environment = stress_environment(options, reports.path())};
  if (repeats > 1) options.seed = options.seed.value_or(1);
  const InterruptTrap trap;

  RunOutcome outcome;
  uint64_t runs = 0, spoiled_runs = 0;
  std::set<std::string> shown;
  for (; runs < repeats && !outcome.has_new && !outcome.failed_by_itself() && !stop_signal;
       ++runs) {
    if (options.seed) set_seed(launch.environment, *options.seed += runs > 0);
    if (repeats > 1)
      fmt::print(stderr, "dangle: run {} of {}, --seed {}\n", runs + 1, repeats,
                 launch.environment["DANGLE_SEED"]);
    triage.set_options(options);
    outcome = run_once(launch, reports.path(), triage, static_cast<int>(runs + 1));
    if (options.releases_early && outcome.failed_by_itself() && !stop_signal &&
        !fs::exists(reports.path() / "fails-without-release")) {
      fmt::print(stderr, "dangle: the command failed ({}); running it without early release\n",
                 ending_of(outcome.status));
      StressOptions unreleased = options;
      unreleased.releases_early = false;
      triage.set_options(unreleased);
      Launch again = launch;
      again.environment.erase("DANGLE_RELEASE");
      outcome = run_once(again, reports.path(), triage, static_cast<int>(runs + 1));
      spoiled_runs += outcome.status == 0;
    }
    for (const Finding& finding : outcome.findings)
      if (shown.insert(finding.id).second)
        fmt::print("\n{}\n", describe(finding, false, Palette(STDOUT_FILENO)));
    std::fflush(stdout);
  }
  std::vector<std::string> unchecked;
  if (stop_signal && !outcome.has_new)
    unchecked.emplace_back("The command was interrupted, and its rest was not checked.");
  else if (outcome.failed_by_itself())
    unchecked.push_back(
        fmt::format("The command failed for its own reasons ({}).", ending_of(outcome.status)));
  triage.summarize(runs, now() - start, children_cpu_seconds(), std::move(unchecked));
  const Checks checks = checks_made(options, reports.path());
  for (const std::string& line : checks.lines) fmt::print(stderr, "dangle: {}\n", line);
  if (spoiled_runs > 0)
    fmt::print(stderr,
               "dangle: the command failed in an ordinary way with early release, and passed "
               "without; what came after that failure was checked only without\n");
  if (outcome.has_new) return {outcome.findings.back(), options};
  if (stop_signal) throw Error("interrupted; no lifetime bug was seen until then");
  if (outcome.failed_by_itself())
    throw Error(fmt::format("the command failed for its own reasons ({}); that is not a finding",
                            ending_of(outcome.status)));
  if (!checks.problem.empty()) throw Error(checks.problem);
  if (!shown.empty())
    fmt::print(
        stderr,
        "dangle: a finding ends its process even if it does not fail the run, so the rest of "
        "that process was not checked; pytest --dangle goes on with the next test\n");
  if (checks.any) fmt::print(stderr, "dangle: no {}findings\n", shown.empty() ? "" : "new ");
  return {std::nullopt, options};
}

}  // namespace dangle
