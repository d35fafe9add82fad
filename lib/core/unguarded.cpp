// Calls the interfaces and drivers of MLIR that trust their input.
#include "core/unguarded.h"

#include "llvm/ADT/ScopeExit.h"
#include "mlir-c/Dialect/Linalg.h"
#include "mlir-c/Dialect/Transform/Interpreter.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/CAPI/IR.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace safe_mlir::native {
namespace {

using mlir::Operation;

class Erasures : public mlir::RewriterBase::Listener {
 public:
  explicit Erasures(llvm::function_ref<void(const void*)> erased) : erased_(erased) {}

  void notifyOperationErased(Operation* op) override {
    erased_(op);
    for (const mlir::Value result : op->getResults()) erased_(result.getAsOpaquePointer());
    for (const mlir::Region& region : op->getRegions()) erased_(&region);
  }

  void notifyBlockErased(mlir::Block* block) override {
    erased_(block);
    for (const mlir::Value argument : block->getArguments()) erased_(argument.getAsOpaquePointer());
  }

 private:
  llvm::function_ref<void(const void*)> erased_;
};

}  // namespace

bool canInfer(MlirContext context, std::string_view name, Inference kind) {
  const auto known = mlir::RegisteredOperationName::lookup(name, unwrap(context));
  if (!known) return false;
  return kind == Inference::Types ? known->hasInterface<mlir::InferTypeOpInterface>()
                                  : known->hasInterface<mlir::InferShapedTypeOpInterface>();
}

namespace unguarded {

std::optional<std::vector<MlirType>> inferTypes(MlirOperation raw) {
  Operation* op = unwrap(raw);
  llvm::SmallVector<mlir::Type> types;
  auto* model = op->getName().getInterface<mlir::InferTypeOpInterface>();
  if (!model ||
      failed(model->inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                     op->getAttrDictionary(), op->getPropertiesStorage(),
                                     op->getRegions(), types)) ||
      llvm::is_contained(types, mlir::Type())) {
    op->emitOpError("failed to infer returned types");
    return std::nullopt;
  }
  std::vector<MlirType> results;
  results.reserve(types.size());
  for (const mlir::Type type : types) results.push_back(wrap(type));
  return results;
}

std::optional<std::vector<InferredShape>> inferShapes(MlirOperation raw) {
  Operation* op = unwrap(raw);
  llvm::SmallVector<mlir::ShapedTypeComponents> components;
  auto* model = op->getName().getInterface<mlir::InferShapedTypeOpInterface>();
  if (!model || failed(model->inferReturnTypeComponents(
                    op->getContext(), op->getLoc(), op->getOperands(), op->getAttrDictionary(),
                    op->getPropertiesStorage(), op->getRegions(), components))) {
    op->emitOpError("failed to infer the shapes of its results");
    return std::nullopt;
  }
  std::vector<InferredShape> shapes;
  shapes.reserve(components.size());
  for (const mlir::ShapedTypeComponents& one : components) {
    shapes.push_back({one.hasRank() ? std::optional(one.getDims().vec()) : std::nullopt,
                      wrap(one.getElementType()), wrap(one.getAttribute())});
  }
  return shapes;
}

bool fillRegion(MlirOperation raw) {
  mlirLinalgFillBuiltinNamedOpRegion(raw);
  mlir::Region& region = unwrap(raw)->getRegion(0);
  if (!region.empty() && region.front().mightHaveTerminator()) return true;
  region.dropAllReferences();
  region.getBlocks().clear();
  unwrap(raw)->emitOpError("has no body for operands of these types");
  return false;
}

bool rewrite(MlirOperation raw, MlirOperation pdl, const RewriteOptions& options,
             llvm::function_ref<void(const void*)> erased) {
  Operation* op = unwrap(raw);
  mlir::RewritePatternSet patterns(op->getContext());
  if (pdl.ptr) {
    patterns.add(mlir::PDLPatternModule(llvm::cast<mlir::ModuleOp>(unwrap(pdl)->clone())));
  }
  Erasures listener(erased);
  mlir::GreedyRewriteConfig config;
  config.setListener(&listener)
      .setMaxIterations(options.maxIterations)
      .setMaxNumRewrites(options.maxRewrites)
      .setUseTopDownTraversal(options.topDown)
      .enableFolding(options.folds)
      .enableConstantCSE(options.mergesConstants)
      .setRegionSimplificationLevel(
          static_cast<mlir::GreedySimplifyRegionLevel>(options.simplification));
  return succeeded(mlir::applyPatternsGreedily(op, std::move(patterns), config));
}

bool transform(MlirOperation payload, MlirOperation sequence, MlirOperation module,
               const TransformOptions& options) {
  const MlirTransformOptions raw = mlirTransformOptionsCreate();
  const llvm::scope_exit destroy([&] { mlirTransformOptionsDestroy(raw); });
  mlirTransformOptionsEnableExpensiveChecks(raw, options.expensiveChecks);
  mlirTransformOptionsEnforceSingleTopLevelTransformOp(raw, options.singleTopLevelOp);
  return mlirLogicalResultIsSuccess(
      mlirTransformApplyNamedSequence(payload, sequence, module, raw));
}

bool mergeSymbols(MlirOperation target, MlirOperation source) {
  return mlirLogicalResultIsSuccess(mlirMergeSymbolsIntoFromClone(target, source));
}

std::optional<std::string> writeBytecode(MlirOperation op, std::optional<int64_t> version) {
  mlir::BytecodeWriterConfig config;
  if (version) config.setDesiredBytecodeVersion(*version);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(mlir::writeBytecodeToFile(unwrap(op), stream, config))) return std::nullopt;
  return bytes;
}

}  // namespace unguarded
}  // namespace safe_mlir::native
