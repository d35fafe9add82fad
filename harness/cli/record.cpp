// dangle record: stores what a command does with a binding, for dangle fuzz to start from.
#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "cli/target_options.h"
#include "record/keep.h"
#include "stress/stress.h"
#include "support/error.h"

namespace dangle {
namespace {

struct Record {
  TargetOptions target;
  StressOptions options{.hook = {.detectors = {Memory::kPlain}}};
  std::string out;

  int run() {
    options.package = target.package;
    options.record_into = out;
    make_folders(out);
    const ScratchFolder reports;
    const int status = run_command(
        {.argv = options.command, .environment = stress_environment(options, reports.path())});
    const Target recorded = target.confined(recorded_target(reports.path(), target.package));
    fmt::print(stderr, "dangle: replaying what was recorded{}\n", recorded.confinement);
    for (const std::string& line : keep_recordings(recorded, reports.path(), out))
      fmt::print("{}\n", line);
    if (status != 0)
      throw Error(fmt::format("the command failed ({}); what it did until then is recorded",
                              ending_of(status)));
    return 0;
  }
};

const Registration registration([] {
  const auto record = std::make_shared<Record>();
  std::vector<Option> options = {
      {"--package",
       "NAME",
       "The package whose calls are recorded",
       &record->target.package,
       {},
       true},
      {"--out", "DIR", "The result folder that dangle fuzz will be given", &record->out, {}, true},
      {"command", "COMMAND", "The command to run, after --", &record->options.command, {}, true}};
  record->target.add_sandbox_options(options);
  return Command{"record", "Store what a command does with a binding, for fuzzing to start from",
                 "  dangle record --package gemmi --out results -- python -m pytest tests\n"
                 "  dangle fuzz --python env/bin/python --package gemmi --out results",
                 options, [record] { return record->run(); }};
});

}  // namespace
}  // namespace dangle
