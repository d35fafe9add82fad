// Verifies and prints IR that MLIR's parser could never have produced.
#include "core/diagnostics.h"
#include "core/native.h"
#include "core/rehearsal.h"
#include "llvm/ADT/SetVector.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Verifier.h"

namespace safe_mlir::native {
namespace {

using mlir::Operation;

// MLIR's verifier follows these links without asking where they lead.
const char* brokenLink(Operation* op, Operation* top) {
  for (mlir::Value value : op->getOperands()) {
    const bool nearby = op->getBlock() && value.getParentBlock() == op->getBlock();
    if (!nearby && unwrap(root(definer(wrap(value)))) != top) {
      return "uses a value that is defined in another tree of operations";
    }
    if (value.getDefiningOp() == top) return "uses a result of the root of its tree";
  }
  for (mlir::Block* successor : op->getSuccessors()) {
    if (successor->getParent() != op->getParentRegion()) return "branches to another region";
  }
  for (mlir::Region& region : op->getRegions()) {
    for (mlir::Block& block : region) {
      for (Operation* user : block.getUsers()) {
        if (user->getParentRegion() != &region) return "is branched into from another region";
      }
    }
  }
  return nullptr;
}

bool checkLinks(Operation* op, Operation* top) {
  const char* problem = brokenLink(op, top);
  if (problem) op->emitOpError(problem);
  return !problem;
}

// What the verifier of `op` takes to be valid: its ancestors and the producers of its operands.
// Outer operations come first.
llvm::SmallSetVector<Operation*, 8> surroundingsOf(Operation* op) {
  llvm::SmallSetVector<Operation*, 8> surroundings;
  if (!op->getParentOp()) return surroundings;
  const auto addWithAncestors = [&](Operation* innermost) {
    llvm::SmallVector<Operation*> chain;
    for (Operation* link = innermost; link; link = link->getParentOp()) chain.push_back(link);
    surroundings.insert(chain.rbegin(), chain.rend());
  };
  addWithAncestors(op->getParentOp());
  forEachOutsideDefiner(wrap(op), [&](MlirOperation other) { addWithAncestors(unwrap(other)); });
  return surroundings;
}

// Custom printers trust the verifier, and left to itself the printer would run it unguarded.
mlir::OpPrintingFlags flagsFor(MlirOperation op, const PrintOptions& options) {
  Operation* scope = unwrap(op);
  while (scope->getParentOp() && !(options.localScope && isIsolatedFromAbove(wrap(scope)))) {
    scope = scope->getParentOp();
  }
  const core::Capture silence(wrap(scope->getContext()));
  mlir::OpPrintingFlags flags;
  flags.printGenericOpForm(options.generic || !verify(wrap(scope)))
      .assumeVerified()
      .enableDebugInfo(options.debugInfo, options.prettyDebugInfo)
      .useLocalScope(options.localScope)
      .skipRegions(options.skipRegions);
  if (options.largeElementsLimit) flags.elideLargeElementsAttrs(*options.largeElementsLimit);
  return flags;
}

}  // namespace

bool verify(MlirOperation raw) {
  const TemporaryParent parent(raw);
  Operation* op = unwrap(raw);
  Operation* top = unwrap(root(raw));
  bool trusted = true;
  const auto admit = [&](Operation* other) {
    trusted &=
        !other->isRegistered() || core::isTrustedDialect(other->getDialect()->getNamespace());
    return checkLinks(other, top);
  };
  const auto admitInner = [&](Operation* inner) {
    return mlir::WalkResult(mlir::success(admit(inner)));
  };
  if (op->walk(admitInner).wasInterrupted()) return false;
  const auto surroundings = surroundingsOf(op);
  if (!llvm::all_of(surroundings, admit)) return false;

  const auto runVerifiers = [&] {
    const auto holds = [](Operation* other) {
      return succeeded(other->getName().verifyInvariants(other));
    };
    return llvm::all_of(surroundings, holds) && succeeded(mlir::verify(op));
  };
  if (!trusted && !core::survivesRehearsal(wrap(op->getContext()), runVerifiers)) {
    op->emitOpError("crashes MLIR's verifier");
    return false;
  }
  return runVerifiers();
}

std::string print(MlirOperation op, const PrintOptions& options) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(op)->print(stream, flagsFor(op, options));
  return text;
}

std::string print(MlirBlock block) {
  const MlirOperation top = root(mlirBlockGetParentOperation(block));
  mlir::AsmState state(unwrap(top), flagsFor(top, {}));
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(block)->print(stream, state);
  return text;
}

std::string printName(MlirValue value, const PrintOptions& options) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(value).printAsOperand(stream, flagsFor(definer(value), options));
  return text;
}

}  // namespace safe_mlir::native
