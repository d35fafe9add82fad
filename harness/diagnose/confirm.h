// Replays a script outside the workers. Only a script's failure is a finding.
#pragma once

#include <map>

#include "diagnose/minimizer.h"
#include "worker/script_forks.h"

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
std::string plain_outcome(const ScriptResult& result, std::string_view script);

// Gives the script of a minimised program, with its rate. One fresh process decides; forks give the
// repeats and the plain run.
class Confirmer {
 public:
  explicit Confirmer(const Binding& binding) : binding_(binding) {}

  Replay confirm(const Case& failing);
  double cpu_seconds() const;  // Of the interpreters that still run, and their forks.

 private:
  // A fresh process is asked too unless `is_expected` holds for the fork's result.
  ScriptResult repeat(const std::string& script, Memory memory, double seconds,
                      const std::function<bool(const ScriptResult&)>& is_expected);

  const Binding& binding_;
  std::map<Memory, ScriptForks> forks_;
};

// The script of an earlier finding, under the detector that it failed under and then the others.
// `script` is the finding's, adapted to the target.
Replay replay_stored(const Target& target, const Finding& stored, const std::string& script);

}  // namespace dangle
