// MLIR is built without assertions, and its parsers, verifiers, printers and passes crash or loop
// on input that they did not expect. So such work is first tried in a helper process, on a copy of
// the IR. Verdicts are remembered, and the same work is not tried twice.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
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

// Each throws std::runtime_error if there can be no helper.
Verdict rehearse(MlirContext context, const Job& job);
// Always asks the helper.
Verdict rehearse(MlirContext context, const Job& job, std::string& answer);

// Whether the work may be done in this process.
inline bool survived(Verdict verdict) {
  return verdict == Verdict::Passed || verdict == Verdict::Refused;
}

// Says why not, to follow its subject: "crashes MLIR", for one.
std::string complaint(Verdict verdict);

}  // namespace safe_mlir::core
