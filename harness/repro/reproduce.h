// Runs a script under rising pressure until it fails, and measures how often it does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "repro/paste.h"
#include "sandbox/sandbox.h"

namespace dangle {

struct Pressure {
  uint64_t runs = 0;    // Under each detector. 0: as many as a quick answer has time for, up to 5.
  double seconds = 10;  // This long without progress is a hang.
};

// What one build does with the input.
struct Outcome {
  // Of several scripts' outcomes, the last in this order stands for them all.
  enum class State { kPasses, kRefuses, kCannotRun, kFails };

  State state = State::kPasses;
  std::string python, package;
  std::string reason;              // For every state but kFails.
  std::optional<Finding> finding;  // For kFails.
  Detectors detectors;             // Under which it fails.
  bool isolated = false;
};

Outcome reproduce(const Sandbox& sandbox, const PastedScript& script, const Pressure& pressure);

// The first script that fails, or else the outcome that says most. Notes go to standard error.
Outcome reproduce_any(const Sandbox& sandbox, const std::vector<PastedScript>& scripts,
                      const Pressure& pressure);

// Why a run without a failure did not reach the script's end; kPasses if it did.
Outcome judge_ending(const ConfinedResult& result, const std::string& source);

}  // namespace dangle
