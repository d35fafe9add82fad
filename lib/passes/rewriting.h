// MLIR's ways of changing IR other than passes: the greedy driver and the transform interpreter.
// Each throws core::Failure, and changes nothing, if the IR is unfit or the work fails.
#pragma once

#include "core/node.h"

namespace safe_mlir::passes {

// Folds and simplifies under `op`, and applies the patterns of the module `pdl` unless that is
// null. Exactly the handles whose objects it destroys are dead afterwards. Returns whether it
// converged.
bool rewriteGreedily(const core::NodeRef& op, const core::NodeRef& pdl,
                     const native::RewriteOptions& options);

// These two replace the contents of their first argument, which kills the handles under it.
void applyTransform(const core::NodeRef& payload, const core::NodeRef& sequence,
                    const core::NodeRef& module, const native::TransformOptions& options);
void mergeSymbols(const core::NodeRef& target, const core::NodeRef& source);

}  // namespace safe_mlir::passes
