// Puts the checks and the rehearsal in front of MLIR's verifier, printer and bytecode writer.
#include "core/inspect.h"

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/rehearsal.h"
#include "core/text.h"
#include "core/unguarded.h"

namespace safe_mlir::core {
namespace {

bool check(MlirOperation op, bool explains) {
  const native::TemporaryParent parent(op);
  if (!native::checkStructure(op)) return false;
  if (native::runsNoDialectCode(op)) return native::unguarded::verify(op);
  Answer answer;
  const Verdict verdict =
      rehearse(mlirOperationGetContext(op), {Task::Verify, {op}}, explains ? &answer : nullptr);
  // The helper has seen all of a root, but of an inner operation only what is near.
  if (verdict == Verdict::Passed && !mlirOperationGetBlock(op).ptr) return true;
  if (verdict == Verdict::Passed || verdict == Verdict::Unfamiliar)
    return native::unguarded::verify(op);
  if (verdict == Verdict::Refused) {
    emitDiagnostics(mlirOperationGetContext(op), answer);
  } else {
    const std::string message =
        quotedName(op) + " op is refused: verifying it " + complaint(verdict);
    mlirEmitError(mlirOperationGetLocation(op), message.c_str());
  }
  return false;
}

// The operation whose contents the printer reads in order to print `op`.
MlirOperation scopeOf(MlirOperation op, const native::PrintOptions& options) {
  while (mlirOperationGetBlock(op).ptr &&
         !(options.localScope && native::isIsolatedFromAbove(op))) {
    op = mlirOperationGetParentOperation(op);
  }
  return op;
}

native::PrintOptions madeSafe(MlirOperation op, native::PrintOptions options) {
  options.generic = options.generic || !hasCustomForm(scopeOf(op, options));
  return options;
}

}  // namespace

bool isValid(MlirOperation op) { return check(op, true); }

void verify(Node& op) {
  if (!isValid(op.op())) throw Failure("Verification failed");
}

bool hasCustomForm(MlirOperation op) {
  const Capture silence(mlirOperationGetContext(op));
  return check(op, false) && (native::runsNoDialectCode(op) ||
                              survived(rehearse(mlirOperationGetContext(op), {Task::Print, {op}})));
}

std::string print(MlirOperation op, const native::PrintOptions& options) {
  return native::unguarded::print(op, madeSafe(op, options));
}

std::string print(MlirBlock block) {
  return native::unguarded::print(block, madeSafe(mlirBlockGetParentOperation(block), {}));
}

std::string writeBytecode(Node& op, std::optional<int64_t> version) {
  verify(op);
  native::forEachOutsideDefiner(op.op(), [&](MlirOperation) {
    throw Failure(quotedName(op.op()) + " cannot be written alone: it uses IR outside itself");
  });
  // The writer also numbers each value's users, and expects to find them all inside.
  const bool isUsed = native::findOutsideUser(op.op(), native::OwnResults::Count).ptr != nullptr;
  const NodeRef alone = isUsed ? clone(op) : NodeRef(&op);
  const Verdict verdict = rehearse(
      op.context().raw(),
      {Task::WriteBytecode, {alone->op()}, {}, {version.has_value(), version.value_or(0)}});
  if (!survived(verdict)) throw Failure("writing this IR as bytecode " + complaint(verdict));
  std::optional<std::string> bytes = native::unguarded::writeBytecode(alone->op(), version);
  if (!bytes) {
    throw std::invalid_argument("Unable to honor desired bytecode version " +
                                std::to_string(version.value_or(0)));
  }
  return std::move(*bytes);
}

std::string Namer::nameOf(const Node& value) {
  const MlirOperation op = op_->op();
  op_->context().requireSame(value.context().raw(), "value");
  if (!names_ || revision_ != op_->context().revision) {
    names_ = std::make_unique<native::ValueNames>(scopeOf(op, options_), madeSafe(op, options_));
    revision_ = op_->context().revision;
  }
  return names_->of(value.value());
}

}  // namespace safe_mlir::core
