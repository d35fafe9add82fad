// MLIR is built without assertions, and its parsers, verifiers, printers and passes crash or loop
// on input that they did not expect. So such work is first tried in a helper process, on a copy of
// the IR. Verdicts are remembered, and the same work is not tried twice.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/answer.h"
#include "mlir-c/IR.h"

namespace safe_mlir::core {

struct Job {
  Task task;
  std::vector<MlirOperation> operations;
  std::vector<std::string_view> texts;
  Settings settings{};
  // For passes and transforms that may rightly do much with little IR, such as unrolling.
  bool mayTakeLong = false;
};

// Fills `answer` if hasAnswer(). Throws std::runtime_error if there can be no helper.
Verdict rehearse(MlirContext context, const Job& job, Answer* answer = nullptr);

// Whether the work came to an end.
inline bool survived(Verdict verdict) { return verdict <= Verdict::Unfamiliar; }

// Emits the diagnostics of a refusal. Code that rejects its input has often read garbage first,
// which here might be fatal, so callers do this instead of repeating the work.
void emitDiagnostics(MlirContext context, const Answer& answer);

// Says why not, to follow its subject: "crashes MLIR", for one.
std::string complaint(Verdict verdict);

}  // namespace safe_mlir::core
