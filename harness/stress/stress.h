// Runs an unchanged command under the detectors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "diagnose/known_bugs.h"
#include "findings/finding.h"
#include "worker/detectors.h"

namespace dangle {

struct StressOptions {
  std::vector<std::string> command;
  std::string package;         // Empty: whichever binding the command imports.
  std::string likely_package;  // Then, see open_any.
  Hook hook{.detectors = {.collect = Collect::kOften}};
  bool switch_often = false;  // Between threads.
  fs::path record_into;       // A result folder, if the calls are to be recorded.
  std::vector<std::string> fail_on;
  fs::path out, known;  // Either may be empty.
};

Target target_of(const StressOptions& options);  // As far as the command shows it.

// The environment to run the command in. Reports go into the folder `reports`.
Environment stress_environment(const StressOptions& options, const fs::path& reports);

// Runs it with the terminal, and passes an interrupt on. Returns the wait status.
int run_command(const Launch& launch);
std::string ending_of(int status);  // In words.

// Turns failures into findings, and saves them.
class StressTriage {
 public:
  // Throws Error for a bad known-bug file or output folder.
  StressTriage(StressOptions options, fs::path reports);

  Finding add(Failure failure, int runs = 1);
  bool fails_the_run(const Finding& finding) const;
  // Lists the output folder's findings in summary.json.
  void summarize(uint64_t runs, double seconds, double cpu_seconds) const;

 private:
  StressOptions options_;
  fs::path reports_;
  KnownBugs known_;
};

// Prints what it finds, and returns the exit status. Run number N, from 0, gets `seed` + N; without
// a seed a single run leaves Python's hashing as it is.
int stress(const StressOptions& options, uint64_t repeats, std::optional<uint64_t> seed);

}  // namespace dangle
