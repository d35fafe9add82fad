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
  std::optional<Failure> failure;  // The rest is filled in only if there is one.
  int step = 0;
  std::vector<StepState> outcomes;
  std::vector<Suspicion> suspects;  // The likeliest first; never empty.
  Check check;
};

// `death` is what a detector saw, if the process died.
RunResult read_result(const Trace& trace, size_t steps, std::optional<Failure> death);

}  // namespace dangle
