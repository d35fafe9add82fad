// The three steps from tensors to a module that the JIT takes.
#pragma once

#include <cstdint>
#include <string>

#include "core/node.h"

namespace safe_mlir::bufferization {

struct Options {
  bool createDeallocs = true;
  bool allowUnknownOps = false;
  uint32_t analysisFuzzerSeed = 0;  // If not 0, ops are analysed in an order drawn from it.
  bool testAnalysisOnly = false;
  bool printConflicts = false;
  bool copyBeforeWrite = false;
  bool allowReturnAllocsFromLoops = true;
  bool bufferizeFunctionBoundaries = true;
  std::string functionBoundaryTypeConversion = "identity-layout-map";
};

// Where lowerToLlvm records the type that a function had.
inline constexpr const char* kSignatureAttribute = "source_signature";

// Each replaces the contents of the module, which kills the handles under it, or else throws and
// changes nothing: std::invalid_argument for bad options, core::Failure if MLIR refuses.
void bufferize(const core::NodeRef& module, const Options& options);
void insertDeallocations(const core::NodeRef& module);
void lowerToLlvm(const core::NodeRef& module);

}  // namespace safe_mlir::bufferization
