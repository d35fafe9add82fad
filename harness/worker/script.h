// Runs one Python script in a fresh process under the detectors.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "worker/detectors.h"

namespace dangle {

struct ScriptOptions {
  Detectors detectors;
  double seconds = 10;            // So long without progress is a hang.
  std::string name = "repro.py";  // The file name that sites carry.
  bool symbolize = true;
  // May change the launch, to confine it. The second argument is the scratch folder.
  std::function<void(Launch&, const fs::path&)> confine;
};

struct ScriptResult {
  // A detector's report, death by signal, a hang, or an uncaught AssertionError. The last is a
  // wrong-result, unless its message starts with another kind's name and a colon.
  std::optional<Failure> failure;
  std::string exception, message;  // Any other uncaught exception: its class and its text,
  int exception_line = 0;          // and the script's line.
  int exit_code = 0;
  bool ran_out_of_time = false;  // Though it was making progress.
  bool was_armed = false;        // The detector stopped a planted fault in this very process.
  bool called_binding = false;   // Known only if it ended in order.
  std::vector<CheckedModule> modules;
  std::string out, err;
  std::vector<std::string> degraded;  // Why the checks were weaker than they should be.
  std::string limits;                 // What the detector cannot see in this kind of Python.
};

// A hang is reported from inside. A script that makes progress is killed after this many limits.
constexpr double kLimitsWithProgress = 6;

// Where a script runs, and the detectors leave their reports.
class ScriptFolder {
 public:
  void start_over(const std::string& source) const;  // Removes what an earlier script left.
  Launch launch(const Target& target, const ScriptOptions& options) const;
  ScriptResult result(Completed done, const std::string& source,
                      const ScriptOptions& options) const;
  fs::path reports() const { return scratch_.path() / ".reports"; }

 private:
  ScratchFolder scratch_;
};

ScriptResult run_script(const Target& target, const std::string& source,
                        const ScriptOptions& options);

}  // namespace dangle
