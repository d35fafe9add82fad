// dangle stress, and the hidden commands through which the pytest plugin does the same.
#include "stress/stress.h"

#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "cli/target_options.h"
#include "findings/fail_on.h"
#include "record/keep.h"
#include "stress/checks.h"
#include "support/error.h"

namespace dangle {
namespace {

constexpr uint64_t kNoSeed = UINT64_MAX;

struct Arguments {
  std::vector<std::string> command;
  std::string package, gc = "often", fence = "native", out, known, reports, fail_on, record;
  bool reuse = false, switch_often = false;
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
    return {.command = command,
            .package = package,
            .likely_package = kDefaultPackage,
            .hook = {{reuse ? Memory::kReuse : Memory::kGuard, collect}, fence == "all"},
            .switch_often = switch_often,
            .record_into = record,
            .fail_on = fail_on.empty() ? std::vector<std::string>() : parse_fail_on(fail_on),
            .out = out,
            .known = known};
  }
};

Command stress_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->shared();
  options.push_back(
      {"--repeat", "N", "Run up to N times, each with the next seed", &arguments->repeat});
  options.push_back({"--seed", "N", "Seeds Python's hashing and the rhythm of garbage collection",
                     &arguments->seed});
  return {"stress", "Run a Python command, and stop at its first bad access to memory",
          "  dangle stress -- python -m pytest tests\n"
          "  dangle stress --package jaxlib.mlir --gc always --out results -- python train.py",
          options, [arguments] {
            if (arguments->repeat == 0) throw Error("--repeat must be at least 1");
            return stress(
                arguments->options(), arguments->repeat,
                arguments->seed == kNoSeed ? std::nullopt : std::optional(arguments->seed));
          }};
}

// The hidden commands print fields that each end in a null byte.
Command plugin_command(const char* name, void (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->shared();
  options.push_back({"--reports", "DIR", "", &arguments->reports, {}, true});
  options.push_back({"--record", "DIR", "", &arguments->record});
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
  const Checks checks = checks_made(arguments.options(), arguments.reports);
  print_field(checks.problem);
  for (const std::string& line : checks.lines) print_field(line);
  const std::vector<CheckedModule> modules = checked_modules(arguments.reports);
  if (arguments.record.empty() || modules.empty()) return;
  const TargetOptions target{modules[0].python,
                             arguments.package.empty() ? modules[0].package() : arguments.package};
  for (const std::string& line :
       keep_recordings(target.open(), arguments.reports, arguments.record))
    print_field(line);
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
