// The options that `repro` and `minimize` share: how a pasted script is run.
#pragma once

#include <fmt/core.h>

#include "cli/target_options.h"
#include "repro/reproduce.h"
#include "support/error.h"

namespace dangle {

struct Confinement {
  Pressure pressure;
  SandboxOptions sandbox;

  void add_to(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"--runs", "N", "Runs under each detector (default: up to 5, as time allows)",
          &pressure.runs},
         {"--timeout", "SECONDS", "This long without progress is a hang (default: 10)",
          &pressure.seconds},
         {"--memory", "MIB", "Cap on the script's memory (default: 2048)",
          &sandbox.memory_megabytes},
         {"--sandbox",
          "MODE",
          "auto (the default) and require use bubblewrap or Landlock; with neither, auto still "
          "runs an MLIR build",
          &sandbox.mode,
          {"auto", "require", "off"}},
         {"--share", "PATH", "Let the script read this too; may be repeated", &sandbox.shared},
         {"--env", "NAME[=VALUE]", "Give the script this variable; may be repeated",
          &sandbox.variables}});
  }

  void check() const {
    if (!(pressure.seconds > 0)) throw Error("--timeout must be above 0");
  }

  // For what calls the package other than as a pasted script: a program, a search, a known bug.
  Target confined(Target target, const std::vector<std::string>& action_files = {}) const {
    const TargetOptions options{.action_files = action_files,
                                .sandbox = sandbox.mode,
                                .shared = sandbox.shared,
                                .variables = sandbox.variables};
    return options.confined(std::move(target));
  }

  // Says on standard error what protects the machine.
  Sandbox open(const Target& target) const {
    Sandbox opened(target, sandbox);
    fmt::print(stderr, "{}\n", opened.description());
    return opened;
  }
};

}  // namespace dangle
