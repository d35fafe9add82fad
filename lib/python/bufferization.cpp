// safe_mlir.bufferization.
#include "bufferization/bufferization.h"

#include "python/ir.h"

namespace safe_mlir::python {
namespace {

void apply(py::handle module, llvm::function_ref<void(const NodeRef&)> step) {
  const NodeRef op = operationOf(module);
  diagnosed(op->context(), [&] { step(op); });
}

uint32_t toSeed(py::handle number) {
  const int64_t seed = toInteger(number);
  if (!std::in_range<uint32_t>(seed)) {
    throw py::value_error("analysis_fuzzer_seed must be from 0 to 2**32 - 1");
  }
  return seed;
}

void bindBufferization(py::module_& scope) {
  const bufferization::Options defaults;
  scope.def(
      "bufferize",
      [](py::handle module, bool createDeallocs, bool allowUnknownOps, py::handle seed,
         bool testAnalysisOnly, bool printConflicts, bool copyBeforeWrite, bool allocsFromLoops,
         bool functionBoundaries, const std::string& layouts) {
        const bufferization::Options options{.createDeallocs = createDeallocs,
                                             .allowUnknownOps = allowUnknownOps,
                                             .analysisFuzzerSeed = toSeed(seed),
                                             .testAnalysisOnly = testAnalysisOnly,
                                             .printConflicts = printConflicts,
                                             .copyBeforeWrite = copyBeforeWrite,
                                             .allowReturnAllocsFromLoops = allocsFromLoops,
                                             .bufferizeFunctionBoundaries = functionBoundaries,
                                             .functionBoundaryTypeConversion = layouts};
        apply(module, [&](const NodeRef& op) { bufferization::bufferize(op, options); });
      },
      "module"_a, py::kw_only(), "create_deallocs"_a = defaults.createDeallocs,
      "allow_unknown_ops"_a = defaults.allowUnknownOps,
      "analysis_fuzzer_seed"_a = defaults.analysisFuzzerSeed,
      "test_analysis_only"_a = defaults.testAnalysisOnly,
      "print_conflicts"_a = defaults.printConflicts,
      "copy_before_write"_a = defaults.copyBeforeWrite,
      "allow_return_allocs_from_loops"_a = defaults.allowReturnAllocsFromLoops,
      "bufferize_function_boundaries"_a = defaults.bufferizeFunctionBoundaries,
      "function_boundary_type_conversion"_a = defaults.functionBoundaryTypeConversion,
      "Turns the module's tensors into buffers.");
  scope.def(
      "insert_deallocations",
      [](py::handle module) { apply(module, bufferization::insertDeallocations); }, "module"_a,
      "Adds the frees to a module that was bufferized with create_deallocs=False.");
  scope.def(
      "lower_to_llvm", [](py::handle module) { apply(module, bufferization::lowerToLlvm); },
      "module"_a, "Readies a module without tensors for an ExecutionEngine.");
}

const Submodule kBufferization("bufferization", bindBufferization);

}  // namespace
}  // namespace safe_mlir::python
