// MLIR is built without assertions, and some of its verifiers and passes crash on input that they
// did not expect. Work that reaches such code is first tried in a forked copy of the process.
#pragma once

#include <string_view>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "mlir-c/IR.h"

namespace safe_mlir::core {

// Runs `work` in a child process, silently and on one thread. Returns whether it came to an end,
// by returning or by throwing.
bool survivesRehearsal(MlirContext context, llvm::function_ref<void()> work);

// Whether the parsers and verifiers of a registered dialect run without a rehearsal.
bool isTrustedDialect(std::string_view name);

}  // namespace safe_mlir::core
