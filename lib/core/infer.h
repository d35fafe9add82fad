// What MLIR can work out about an operation that is not whole yet. Its code for that casts the
// operands unchecked, so the answers come from the helper.
#pragma once

#include <vector>

#include "core/build.h"

namespace safe_mlir::core {

// What the results of `spec`, which has none, would be. These throw BadInput if MLIR cannot tell.
std::vector<MlirType> inferTypes(Context& context, const OperationSpec& spec);
std::vector<native::InferredShape> inferShapes(Context& context, const OperationSpec& spec);
// What inferTypes() gave for an operation like this one, or null.
const std::vector<MlirType>* recallTypes(const Context& context, const OperationSpec& spec);

// Gives one of linalg's named operations the body that its name implies.
void fillRegion(Node& op);

}  // namespace safe_mlir::core
