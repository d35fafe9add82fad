// Replays a script in fresh processes. Only a script's failure is a finding.
#pragma once

#include "diagnose/minimizer.h"
#include "worker/script.h"

namespace dangle {

struct Replay {
  enum class State {
    kFails,
    kPasses,     // It came to its end, or the binding refused its hazard, under an armed detector.
    kCannotRun,  // It proved nothing.
  };
  State state = State::kCannotRun;
  std::optional<Finding> finding;  // For kFails.
  std::string reason;              // For the others.
};

// The finding of a run that failed, with all but its rate.
Finding finding_of(const ScriptResult& result, const Target& target, const std::string& script,
                   const Detectors& detectors);

// What the script does without a detector, in words.
std::string plain_outcome(const ScriptResult& result);

// The script of a minimised program, with its rate.
Replay confirm(const Binding& binding, const Case& failing);

// The script of an earlier finding, under the detector that it failed under and then the others.
// `script` is the finding's, adapted to the target.
Replay replay_stored(const Target& target, const Finding& stored, const std::string& script);

}  // namespace dangle
