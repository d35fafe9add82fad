// Cuts a command that fails under stress down to a short script with the same cause.
#pragma once

#include <functional>

#include "repro/reproduce.h"
#include "stress/stress.h"

namespace dangle {

struct ReduceOptions {
  double seconds = 300;
  SandboxOptions sandbox;  // For the scripts. The command runs as it did before.
  Pressure pressure;
};

struct Reduced {
  Finding finding;
  std::string how;    // What the script is made of, or else why there is none.
  bool fails = true;  // The command failed again, with the same cause.
};

// Tries the binding's calls alone, then the source of the fewest tests, and last a command that
// runs only those tests. `on_smaller` sees every step. Progress goes to standard error.
Reduced reduce_command(const StressOptions& options, const Finding& finding,
                       const ReduceOptions& reducing,
                       const std::function<void(const Finding&)>& on_smaller);

}  // namespace dangle
