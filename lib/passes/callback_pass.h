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

// Returns whether the pass, whose text is `pass`, may run on `op`. It must not throw.
using SafeMlirPassGate = bool (*)(MlirStringRef pass, MlirOperation op, void* data);
// Has `gate` asked before each of MLIR's own passes that the pipeline lists.
void safeMlirAddPassGate(MlirPassManager manager, SafeMlirPassGate gate, void* data);

struct SafeMlirIrPrinting {
  bool beforeAll;
  bool afterAll;
  bool moduleScope;
  bool afterChange;
  bool afterFailure;
  int64_t largeElementsLimit;  // This and the next are negative for none.
  int64_t largeResourceLimit;
  bool debugInfo;
  bool generic;
};
// Prints the IR around passes to standard error, in the generic form unless `hasCustomForm`.
void safeMlirEnableIrPrinting(MlirPassManager manager, SafeMlirIrPrinting options,
                              bool (*hasCustomForm)(MlirOperation));

bool safeMlirIsRegisteredPass(MlirStringRef name);
bool safeMlirIsRegisteredPipeline(MlirStringRef name);
}
