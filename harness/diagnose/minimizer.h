// Shrinks a program that failed, in forks of the workers.
#pragma once

#include "findings/finding.h"
#include "worker/worker.h"

namespace dangle {

// A program with the failure that it ends in.
struct Case {
  Program program;
  RunResult result;
  Memory memory = Memory::kGuard;
  bool batched = true;

  const Suspicion& suspect() const { return result.suspects.front(); }
};

// Of a run that failed. Where the facts explain nothing, its best suspect names it.
Finding diagnose(const RunResult& result);

// Runs a program under each detector, the most telling first.
class Minimizer {
 public:
  explicit Minimizer(const Binding& binding);

  Worker& guarded() { return guarded_; }
  // With eager address reuse. Null if the model predicts nothing, for then nothing would notice.
  Worker* reusing() { return reusing_ ? &*reusing_ : nullptr; }
  std::vector<Worker*> workers();
  void avoid(std::span<const uint64_t> suspects);  // Their hashes, sorted.

  // Nothing if the program passes in new forks. It does not include its teardown; the case's does,
  // as far as the failure needs it. Of `first`, only `measure`, `avoid` and `page_for_each` count.
  // A step that is known to be endless is not waited for as long as any other.
  std::optional<Case> reduce(const Program& program, const RunOptions& first,
                             std::optional<int> endless_step = {});

 private:
  Case minimized(Worker& worker, RunOptions options, Case failing, bool new_forks);

  const Binding& binding_;
  Worker guarded_;
  std::optional<Worker> reusing_;
};

}  // namespace dangle
