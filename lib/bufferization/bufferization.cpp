// The pipelines behind each step, run on a copy so that a failure loses nothing.
#include "bufferization/bufferization.h"

#include <mlir-c/BuiltinAttributes.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/inspect.h"
#include "core/navigate.h"
#include "core/text.h"
#include "passes/pass_manager.h"

namespace safe_mlir::bufferization {
namespace {

using core::stringRef;

constexpr std::array kLayouts{"identity-layout-map", "infer-layout-map",
                              "fully-dynamic-layout-map"};

// The generic allocation functions are the ones that an engine counts.
constexpr const char* kLowering =
    "convert-bufferization-to-memref,convert-linalg-to-loops,convert-vector-to-scf,"
    "expand-realloc,expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "convert-complex-to-standard,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,"
    "convert-math-to-libm,convert-complex-to-llvm,finalize-memref-to-llvm{use-generic-functions},"
    "convert-func-to-llvm,convert-arith-to-llvm,convert-cf-to-llvm,convert-index-to-llvm,"
    "convert-ub-to-llvm,reconcile-unrealized-casts";

std::string oneShotPass(const Options& options) {
  if (std::ranges::count(kLayouts, options.functionBoundaryTypeConversion) == 0) {
    throw std::invalid_argument(std::string("function_boundary_type_conversion must be ") +
                                kLayouts[0] + ", " + kLayouts[1] + " or " + kLayouts[2]);
  }
  if (options.printConflicts && !options.testAnalysisOnly) {
    throw std::invalid_argument("print_conflicts needs test_analysis_only");
  }
  if (options.copyBeforeWrite && options.testAnalysisOnly) {
    throw std::invalid_argument(
        "copy_before_write skips the analysis that test_analysis_only shows");
  }
  std::string text = "one-shot-bufferize{function-boundary-type-conversion=" +
                     options.functionBoundaryTypeConversion;
  for (const auto& [flag, on] : {
           std::pair{" allow-unknown-ops", options.allowUnknownOps},
           {" test-analysis-only", options.testAnalysisOnly},
           {" print-conflicts", options.printConflicts},
           {" copy-before-write", options.copyBeforeWrite},
           {" allow-return-allocs-from-loops", options.allowReturnAllocsFromLoops},
           {" bufferize-function-boundaries", options.bufferizeFunctionBoundaries},
       }) {
    if (on) text += flag;
  }
  // MLIR ignores the seed under any other heuristic.
  if (options.analysisFuzzerSeed != 0) {
    text += " analysis-heuristic=fuzzer analysis-fuzzer-seed=" +
            std::to_string(options.analysisFuzzerSeed);
  }
  return text + "}";
}

void run(const core::NodeRef& module, const std::string& passes) {
  passes::runPipeline(module, "builtin.module(" + passes + ")");
}

// What MLIR's create-deallocs option has become.
void deallocate(const core::NodeRef& module) {
  try {
    run(module, "buffer-deallocation-pipeline");
  } catch (const core::Failure&) {
    throw core::Failure("cannot insert deallocations; create_deallocs=False does without them");
  }
}

void rewrite(const core::NodeRef& module, llvm::function_ref<void(const core::NodeRef&)> change) {
  if (core::view(mlirOperationGetName(module->op())) != "builtin.module") {
    throw std::invalid_argument("expected a module, not " + core::quotedName(module->op()));
  }
  core::verify(*module);
  if (const MlirOperation user = native::findOutsideUser(module->op(), native::OwnResults::Ignore);
      user.ptr) {
    throw core::Failure("the module cannot be rewritten while " + core::quotedName(user) +
                        " uses part of it from outside");
  }
  const core::NodeRef copy = core::clone(*module);
  change(copy);
  // An empty run refuses IR that a suspended pass is using, and kills the handles under its anchor.
  run(module, "");
  mlirRegionTakeBody(mlirOperationGetRegion(module->op(), 0),
                     mlirOperationGetRegion(copy->op(), 0));
}

// Without an analysis, MLIR 22 still reads the analysis's state at a call, and so reads garbage.
void requireNoCalls(const core::NodeRef& module) {
  core::walk(module, MlirWalkPreOrder, [](const core::NodeRef& op) {
    if (core::view(mlirOperationGetName(op->op())) != "func.call") return MlirWalkResultAdvance;
    throw std::invalid_argument(
        "copy_before_write cannot cross function boundaries in a module with func.call, where it "
        "crashes MLIR; turn off either it or bufferize_function_boundaries");
  });
}

// Gives each public function the C interface that an engine calls, and a record of its type.
void markEntryPoints(MlirOperation module) {
  const MlirAttribute unit = mlirUnitAttrGet(mlirOperationGetContext(module));
  for (MlirOperation op =
           mlirBlockGetFirstOperation(mlirModuleGetBody(mlirModuleFromOperation(module)));
       op.ptr; op = mlirOperationGetNextInBlock(op)) {
    if (core::view(mlirOperationGetName(op)) != "func.func") continue;
    const MlirAttribute visibility =
        mlirOperationGetAttributeByName(op, stringRef("sym_visibility"));
    if (!visibility.ptr || core::view(mlirStringAttrGetValue(visibility)) == "public") {
      mlirOperationSetAttributeByName(op, stringRef("llvm.emit_c_interface"), unit);
    }
    mlirOperationSetAttributeByName(
        op, stringRef(kSignatureAttribute),
        mlirOperationGetAttributeByName(op, stringRef("function_type")));
  }
}

// The conversions succeed even when they leave operations behind.
void requireLowered(const core::NodeRef& module) {
  std::string left;
  core::walk(module, MlirWalkPreOrder, [&](const core::NodeRef& op) {
    const std::string_view name = core::view(mlirOperationGetName(op->op()));
    if (op == module || name.starts_with("llvm.")) return MlirWalkResultAdvance;
    left = core::quotedName(op->op());
    // A cast is only the trace of some other operation.
    return name.starts_with("builtin.") ? MlirWalkResultAdvance : MlirWalkResultInterrupt;
  });
  if (!left.empty()) {
    throw core::Failure("cannot lower " + left +
                        " to LLVM; if it works on tensors, bufferize first");
  }
}

}  // namespace

void bufferize(const core::NodeRef& module, const Options& options) {
  const std::string pass = oneShotPass(options);
  rewrite(module, [&](const core::NodeRef& copy) {
    if (options.copyBeforeWrite && options.bufferizeFunctionBoundaries) requireNoCalls(copy);
    run(copy, pass);
    if (options.createDeallocs && !options.testAnalysisOnly) deallocate(copy);
  });
}

void insertDeallocations(const core::NodeRef& module) { rewrite(module, deallocate); }

void lowerToLlvm(const core::NodeRef& module) {
  rewrite(module, [](const core::NodeRef& copy) {
    markEntryPoints(copy->op());
    run(copy, kLowering);
    requireLowered(copy);
  });
}

}  // namespace safe_mlir::bufferization
