// The C interface of the unit that uses MLIR's C++ pass API, which is compiled without RTTI.
#pragma once

#include "mlir-c/Pass.h"

extern "C" {

// Returns whether the pass succeeded. It must not throw.
using SafeMlirPassBody = bool (*)(MlirOperation op, void* data);

// A pass that calls `body`. An empty `opName` lets it run on any operation.
MlirPass safeMlirCreateCallbackPass(MlirStringRef name, MlirStringRef argument,
                                    MlirStringRef description, MlirStringRef opName,
                                    SafeMlirPassBody body, void* data);
// Lets textual pipelines name such a pass. `name` must be new, and `data` must live for ever.
void safeMlirRegisterCallbackPass(MlirStringRef name, SafeMlirPassBody body, void* data);

bool safeMlirIsRegisteredPass(MlirStringRef name);
bool safeMlirIsRegisteredPipeline(MlirStringRef name);
}
