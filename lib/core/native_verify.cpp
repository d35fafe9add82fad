// Checks the structure that MLIR's verifiers assume, and calls those verifiers and the printer.
#include "core/native.h"
#include "core/unguarded.h"
#include "llvm/ADT/SetVector.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Dominance.h"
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

// MLIR checks the next three itself, but only after it has run verifiers that rely on them.

bool checkTerminators(Operation* op) {
  for (mlir::Region& region : op->getRegions()) {
    if (region.hasOneBlock() && op->mightHaveTrait<mlir::OpTrait::NoTerminator>()) continue;
    for (mlir::Block& block : region) {
      if (block.mightHaveTerminator()) continue;
      if (block.empty()) {
        op->emitOpError("has an empty block: expect at least a terminator");
      } else {
        block.back().emitError("block with no terminator, has ") << block.back();
      }
      return false;
    }
  }
  return true;
}

bool checkSegments(Operation* op) {
  namespace traits = mlir::OpTrait;
  return (!op->hasTrait<traits::AttrSizedOperandSegments>() ||
          succeeded(traits::impl::verifyOperandSizeAttr(op, "operandSegmentSizes"))) &&
         (!op->hasTrait<traits::AttrSizedResultSegments>() ||
          succeeded(traits::impl::verifyResultSizeAttr(op, "resultSegmentSizes")));
}

bool checkDominance(Operation* op, const mlir::DominanceInfo& dominance) {
  for (mlir::OpOperand& operand : op->getOpOperands()) {
    mlir::Value value = operand.get();
    // MLIR asks nothing of a block that cannot be reached, but its passes need this much.
    if (value.getParentRegion()->isAncestor(op->getParentRegion()) &&
        (!dominance.isReachableFromEntry(op->getBlock()) ||
         dominance.properlyDominates(value, op))) {
      continue;
    }
    mlir::InFlightDiagnostic error = op->emitError("operand #");
    error << operand.getOperandNumber() << " does not dominate this use";
    error.attachNote(value.getLoc()) << "operand defined here";
    return false;
  }
  return true;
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

bool holdsThroughout(Operation* op, llvm::function_ref<bool(Operation*)> holds) {
  const auto visit = [&](Operation* inner) {
    return mlir::WalkResult(mlir::success(holds(inner)));
  };
  return !op->walk(visit).wasInterrupted();
}

bool isPlain(Operation* op) {
  // A dialect also verifies the attributes that bear its prefix, on any operation.
  const auto hasDialect = [](mlir::NamedAttribute named) { return named.getNameDialect(); };
  return (!op->getDialect() || llvm::isa<mlir::ModuleOp>(op)) &&
         llvm::none_of(op->getRawDictionaryAttrs(), hasDialect);
}

mlir::OpPrintingFlags flagsFor(const PrintOptions& options) {
  mlir::OpPrintingFlags flags;
  // Left to itself, the printer would run the verifier.
  flags.printGenericOpForm(options.generic)
      .assumeVerified()
      .enableDebugInfo(options.debugInfo, options.prettyDebugInfo)
      .useLocalScope(options.localScope)
      .skipRegions(options.skipRegions)
      .printNameLocAsPrefix(options.namesFromLocations);
  if (options.largeElementsLimit) flags.elideLargeElementsAttrs(*options.largeElementsLimit);
  if (options.largeResourceLimit) flags.elideLargeResourceString(*options.largeResourceLimit);
  return flags;
}

}  // namespace

bool checkStructure(MlirOperation raw) {
  Operation* op = unwrap(raw);
  Operation* top = unwrap(root(raw));
  const auto isSound = [&](Operation* one) { return checkLinks(one, top) && checkSegments(one); };
  const mlir::DominanceInfo dominance;
  return holdsThroughout(op,
                         [&](Operation* one) { return isSound(one) && checkTerminators(one); }) &&
         llvm::all_of(surroundingsOf(op), isSound) && holdsThroughout(op, [&](Operation* one) {
           return one == op || checkDominance(one, dominance);
         });
}

bool runsNoDialectCode(MlirOperation op) {
  return holdsThroughout(unwrap(op), isPlain) && llvm::all_of(surroundingsOf(unwrap(op)), isPlain);
}

MlirOperation findUnknownSymbolTable(MlirOperation op) {
  Operation* found = nullptr;
  unwrap(op)->walk([&](Operation* each) {
    if (!each->getDialect() && each->getNumRegions() == 1) found = each;
  });
  return wrap(found);
}

void emit(const core::Diagnostic& diagnostic) {
  const mlir::Location location = unwrap(diagnostic.location);
  mlir::InFlightDiagnostic emitted =
      diagnostic.severity == MlirDiagnosticError     ? mlir::emitError(location)
      : diagnostic.severity == MlirDiagnosticWarning ? mlir::emitWarning(location)
                                                     : mlir::emitRemark(location);
  emitted << diagnostic.message;
  for (const core::Diagnostic& note : diagnostic.notes) {
    emitted.attachNote(unwrap(note.location)) << note.message;
  }
}

struct ValueNames::State : mlir::AsmState {
  using AsmState::AsmState;
};

ValueNames::ValueNames(MlirOperation scope, const PrintOptions& options)
    : state_(std::make_unique<State>(unwrap(scope), flagsFor(options))) {}

ValueNames::~ValueNames() = default;

std::string ValueNames::of(MlirValue value) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(value).printAsOperand(stream, *state_);
  return text;
}

namespace unguarded {

bool verify(MlirOperation raw) {
  const TemporaryParent parent(raw);
  const auto holds = [](Operation* other) {
    return succeeded(other->getName().verifyInvariants(other));
  };
  return llvm::all_of(surroundingsOf(unwrap(raw)), holds) && succeeded(mlir::verify(unwrap(raw)));
}

std::string print(MlirOperation op, const PrintOptions& options) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(op)->print(stream, flagsFor(options));
  return text;
}

std::string print(MlirBlock block, const PrintOptions& options) {
  mlir::AsmState state(unwrap(root(mlirBlockGetParentOperation(block))), flagsFor(options));
  std::string text;
  llvm::raw_string_ostream stream(text);
  unwrap(block)->print(stream, state);
  return text;
}

}  // namespace unguarded
}  // namespace safe_mlir::native
