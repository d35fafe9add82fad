// What one run of a program came to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/failure.h"
#include "worker/channel.h"

namespace dangle {

struct Suspicion {
  std::string text;
  Rank rank = Rank::kCall;
  bool misuse = false;
};

struct RunResult {
  std::optional<Failure> failure;
  int step = 0;
  std::vector<StepState> outcomes;
  std::vector<Var> dangling;  // As in the trace.
  int body_ran_in = -1, slow_step = -1;
  // The rest is filled in only for a failure.
  std::vector<Suspicion> suspects;  // The likeliest first; never empty.
  Check check;
};

// `death` is what a detector saw, if the process died.
RunResult read_result(const Trace& trace, size_t steps, std::optional<Failure> death);

}  // namespace dangle
