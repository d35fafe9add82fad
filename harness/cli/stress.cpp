// dangle stress, and the hidden commands through which the pytest plugin does the same.
#include "stress/stress.h"

#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "cli/target_options.h"
#include "findings/fail_on.h"
#include "record/keep.h"
#include "stress/checks.h"
#include "stress/reduce.h"
#include "support/error.h"

namespace dangle {
namespace {

constexpr uint64_t kNoSeed = UINT64_MAX;

struct Arguments {
  std::vector<std::string> command;
  std::string package, gc = "often", fence = "native", out, known, reports, fail_on, record;
  std::string release = "never";
  bool reuse = false, switch_often = false, reduce = false, only_records = false;
  ReduceOptions reducing;
  uint64_t repeat = 1, seed = kNoSeed;
  double seconds = 0;

  std::vector<Option> shared() {
    return {
        {"--package", "NAME",
         "The package to check (default: every extension module that is imported)", &package},
        {"--gc",
         "WHEN",
         "How often to force garbage collection (default: often)",
         &gc,
         {"off", "often", "always"}},
        {"--fence",
         "WHAT",
         "Fence what the packages allocate (default), or all memory, which is slow",
         &fence,
         {"native", "ir", "all"}},
        {"--reuse", "", "Hand freed addresses out again at once, in place of the fence", &reuse},
        {"--switch", "", "Switch between Python threads as often as possible", &switch_often},
        {"--release",
         "WHEN",
         "early: drop each of your variables right after its last use",
         &release,
         {"early", "never"}},
        {"--known", "FILE", "Findings listed in this file do not fail the run", &known},
        {"--fail-on", "LABEL,...", kFailOnHelp, &fail_on},
        {"--out", "DIR", "Save findings here", &out},
        {"command", "COMMAND", "The command to run, after --", &command, {}, true},
    };
  }

  StressOptions options() const {
    const Collect collect = gc == "off"     ? Collect::kOff
                            : gc == "often" ? Collect::kOften
                                            : Collect::kAlways;
    const Detectors detectors = only_records
                                    ? Detectors{Memory::kPlain}
                                    : Detectors{reuse ? Memory::kReuse : Memory::kGuard, collect};
    return {.command = command,
            .package = package,
            .likely_package = kDefaultPackage,
            .hook = {detectors, fence == "all"},
            .switch_often = switch_often,
            .releases_early = release == "early",
            .record_into = record,
            .seed = seed == kNoSeed ? std::nullopt : std::optional(seed),
            .fail_on = fail_on.empty() ? std::vector<std::string>() : parse_fail_on(fail_on),
            .out = out,
            .known = known};
  }
};

int run_stress(const Arguments& arguments) {
  if (arguments.repeat == 0) throw Error("--repeat must be at least 1");
  if (arguments.reduce && arguments.out.empty())
    throw Error("--reduce needs --out, the folder for the finding and its repro.py");
  const Stressed stressed = stress(arguments.options(), arguments.repeat);
  if (!stressed.finding) return 0;
  if (!arguments.reduce) return 1;
  const auto save = [&](const Finding& smaller) { save_finding(arguments.out, smaller); };
  try {
    const Reduced reduced =
        reduce_command(stressed.options, *stressed.finding, arguments.reducing, save);
    if (!reduced.fails) throw Error(reduced.how);
    fmt::print("\n{}\n{}: {}\n", describe(reduced.finding, true, Palette(STDOUT_FILENO)),
               reduced.how,
               (fs::path(arguments.out) / "findings" / reduced.finding.id / "repro.py").string());
  } catch (const Error& error) {
    fmt::print(stderr, "dangle: the finding stands, but was not reduced: {}\n", error.what());
  }
  return 1;
}

Command stress_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->shared();
  options.push_back(
      {"--repeat", "N", "Run up to N times, each with the next seed", &arguments->repeat});
  options.push_back({"--seed", "N", "Seeds Python's hashing and the rhythm of garbage collection",
                     &arguments->seed});
  options.push_back({"--reduce", "",
                     "Cut the failing command down to a short repro.py; needs --out",
                     &arguments->reduce});
  options.push_back({"--time", "SECONDS", "Stop reducing, with the smallest so far (default: 300)",
                     &arguments->reducing.seconds});
  options.push_back({"--sandbox",
                     "MODE",
                     "How the scripts of --reduce are confined, as for repro",
                     &arguments->reducing.sandbox.mode,
                     {"auto", "require", "off"}});
  return {"stress", "Run a Python command, and stop at its first bad access to memory",
          "  dangle stress -- python -m pytest tests\n"
          "  dangle stress --package jaxlib.mlir --gc always --out results -- python train.py",
          options, [arguments] { return run_stress(*arguments); }};
}

// The hidden commands print fields that each end in a null byte.
Command plugin_command(const char* name, void (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->shared();
  options.push_back({"--reports", "DIR", "", &arguments->reports, {}, true});
  options.push_back({"--record", "DIR", "", &arguments->record});
  options.push_back({"--only-record", "", "", &arguments->only_records});
  options.push_back({"--ended-after", "SECONDS", "", &arguments->seconds});
  return {name,
          "For the pytest plugin",
          "",
          options,
          [arguments, run] {
            run(*arguments);
            return 0;
          },
          true};
}

void print_field(std::string_view text) {
  std::fwrite(text.data(), 1, std::min(text.size(), text.find('\0')), stdout);
  std::fputc('\0', stdout);
}

// Name and value of each environment variable.
void print_environment(const Arguments& arguments) {
  const StressTriage checks_the_options(arguments.options(), arguments.reports);
  if (!arguments.record.empty()) make_folders(arguments.record);
  for (const auto& [name, value] : stress_environment(arguments.options(), arguments.reports)) {
    print_field(name);
    print_field(value);
  }
}

// Test, known reason and description of each new report.
void print_findings(const Arguments& arguments) {
  StressTriage triage(arguments.options(), arguments.reports);
  const bool ended = arguments.seconds > 0;
  for (const Failure& failure :
       ended ? take_reports(arguments.reports, true) : take_finished_reports(arguments.reports)) {
    const Finding finding = triage.add(failure);
    print_field(failure.sites.used ? failure.sites.used->test : "");
    print_field(!finding.known.empty() || triage.fails_the_run(finding) ? finding.known
                                                                        : "outside --fail-on");
    print_field(describe(finding, false));
  }
  if (ended) triage.summarize(1, arguments.seconds, 0);
}

// Why a clean run would prove nothing, and then each line about the checks.
void print_checks(const Arguments& arguments) {
  Checks checks =
      arguments.only_records ? Checks{} : checks_made(arguments.options(), arguments.reports);
  try {
    if (!arguments.record.empty()) {
      const Target target =
          TargetOptions().confined(recorded_target(arguments.reports, arguments.package));
      for (const std::string& line : keep_recordings(target, arguments.reports, arguments.record))
        checks.lines.push_back(line);
    }
  } catch (const Error& error) {
    if (checks.problem.empty()) checks.problem = error.what();
  }
  print_field(checks.problem);
  for (const std::string& line : checks.lines) print_field(line);
}

const Registration checks_registration([] {
  return plugin_command("stress-checks", print_checks);
});
const Registration stress_registration(stress_command);
const Registration arm_registration([] { return plugin_command("stress-arm", print_environment); });
const Registration collect_registration([] {
  return plugin_command("stress-collect", print_findings);
});

}  // namespace
}  // namespace dangle
