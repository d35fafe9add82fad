// The work that can crash MLIR. The helper runs it on anything; this process, only on what the
// helper has survived. A function that fails has emitted a diagnostic.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/native.h"

namespace safe_mlir::native::unguarded {

// In native_verify.cpp.

// Verifies `op` and its contents, after its ancestors and the producers of its operands.
bool verify(MlirOperation op);
// Unless `options.generic`, the IR must be valid.
std::string print(MlirOperation op, const PrintOptions& options);
std::string print(MlirBlock block, const PrintOptions& options);

// In unguarded.cpp.

// Of an operation that has everything but results.
std::optional<std::vector<MlirType>> inferTypes(MlirOperation op);
std::optional<std::vector<InferredShape>> inferShapes(MlirOperation op);
// Builds the body of one of linalg's named operations.
bool fillRegion(MlirOperation op);

// Runs MLIR's greedy driver under `op`, with the patterns in `pdl` if that is not null. It tells
// `erased` the address of each operation, region, block and value that it destroys.
// Returns whether it converged.
bool rewrite(MlirOperation op, MlirOperation pdl, const RewriteOptions& options,
             llvm::function_ref<void(const void*)> erased);

bool transform(MlirOperation payload, MlirOperation sequence, MlirOperation module,
               const TransformOptions& options);
bool mergeSymbols(MlirOperation target, MlirOperation source);

// Empty, with no diagnostic, if MLIR cannot write that version.
std::optional<std::string> writeBytecode(MlirOperation op, std::optional<int64_t> version);

}  // namespace safe_mlir::native::unguarded
