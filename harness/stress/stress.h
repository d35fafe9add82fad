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
  bool switch_often = false;     // Between threads.
  bool releases_early = false;   // Each variable of the user's, after its last use.
  fs::path record_into;          // A result folder, if the calls are to be recorded.
  std::optional<uint64_t> seed;  // Without one, Python's hashing is left as it is.
  fs::path folder = fs::current_path();
  std::vector<std::string> fail_on;
  fs::path out, known;  // Either may be empty.
};

Target target_of(const StressOptions& options);  // As far as the command shows it.

// The environment to run the command in. Reports go into the folder `reports`.
Environment stress_environment(const StressOptions& options, const fs::path& reports);
void set_seed(Environment& environment, uint64_t seed);

// Runs it with the terminal, and passes an interrupt on. Returns the wait status.
int run_command(const Launch& launch);
std::string ending_of(int status);  // In words.

// Turns failures into findings, and saves them.
class StressTriage {
 public:
  // Throws Error for a bad known-bug file or output folder.
  StressTriage(StressOptions options, fs::path reports);

  void set_options(StressOptions options) { options_ = std::move(options); }
  Finding add(Failure failure, int runs = 1);
  bool fails_the_run(const Finding& finding) const;
  // Lists the output folder's findings in summary.json, and what this run left unchecked.
  void summarize(uint64_t runs, double seconds, double cpu_seconds,
                 std::vector<std::string> unchecked = {}) const;

 private:
  StressOptions options_;
  fs::path reports_;
  KnownBugs known_;
  bool has_findings_ = false;
};

struct Stressed {
  std::optional<Finding> finding;  // The one that fails the run.
  StressOptions options;           // With the seed of the last run.
};

// Prints what it finds. Run number N, from 0, gets the options' seed + N. Throws Error if there is
// no finding and the run proves nothing.
Stressed stress(StressOptions options, uint64_t repeats);

}  // namespace dangle
