// From a program that failed to a finding: minimise, name the cause, print, replay.
#pragma once

#include <optional>

#include "findings/finding.h"
#include "worker/worker.h"

namespace dangle {

// A program with the failure that it ends in.
struct Case {
  Program program;
  RunResult result;
  Memory memory = Memory::kGuard;
  bool batched = true;

  const Suspicion& cause() const { return result.suspects.front(); }
};

// Runs a program under each detector, the most telling first.
class Laboratory {
 public:
  explicit Laboratory(const Binding& binding);

  Worker& guarded() { return guarded_; }
  Worker& reusing() { return reusing_; }

  void avoid(std::span<const uint64_t> causes);  // Their hashes, sorted.

  // Nothing if the program passes in new forks. It does not include its teardown; the case's does,
  // as far as the failure needs it. With `measure`, drift counts as a failure.
  std::optional<Case> reduce(const Program& program, bool measure);

  // Whether the same step fails in the same way with a step left out, but then for another cause,
  // which is a better one or is known. That step only hid the other cause from the model.
  bool is_disguise(const Case& failing);

 private:
  Case minimized(Worker& worker, RunOptions options, Case failing, bool new_forks);

  const Binding& binding_;
  Worker guarded_, reusing_;
};

// Nothing if the case's script does not fail in fresh processes.
std::optional<Finding> confirm(const Binding& binding, const Case& failing);

// Replays a script several times under the first detector that makes it fail. Nothing if none does.
std::optional<Finding> replay_script(const Target& target, const std::string& script,
                                     std::span<const Memory> detectors, bool hangs,
                                     int replays = 3);

}  // namespace dangle
