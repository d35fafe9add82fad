// Checks and rehearses a rewrite, does it, and brings the handles up to date.
#include "passes/rewriting.h"

#include <bit>
#include <stdexcept>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/inspect.h"
#include "core/rehearsal.h"
#include "core/text.h"
#include "core/unguarded.h"
#include "passes/pass_manager.h"

namespace safe_mlir::passes {
namespace {

using core::NodeRef;
using core::quotedName;

void requireRewritable(core::Node& op) {
  op.requireEditable();
  for (const core::SuspendedPass* pass : op.context().suspendedPasses) {
    if (pass->op != &op && op.contains(*pass->op)) op.requireMovable();
  }
  if (!native::isIsolatedFromAbove(op.op())) {
    throw core::Failure("the contents of " + quotedName(op.op()) +
                        " cannot be rewritten: it is not a registered operation that is isolated "
                        "from above");
  }
  core::verify(op);
  requireNoOutsideUsers(op, false);
}

// `script` is read by work on `op`, and may lie in any tree of its context.
void admit(const NodeRef& script, const core::Node& op) {
  script->requireAlive();
  op.context().requireSame(script->context().raw(), "script");
  core::verify(script->root());
  admitScript(&script->root(), op.op());
}

void requireSurvivable(const core::Node& op, const core::Job& job, const char* subject) {
  if (const core::Verdict verdict = core::rehearse(op.context().raw(), job); !survived(verdict)) {
    throw core::Failure(std::string("on this IR ") + subject + " " + core::complaint(verdict) +
                        ", so it was not run");
  }
}

// Has `change` work on a copy, where it can reach nothing else and a failure loses nothing.
void replaceContents(const NodeRef& op, const char* cause,
                     llvm::function_ref<void(MlirOperation)> change) {
  const MlirOperation raw = op->op();
  if (mlirOperationGetNumOperands(raw) != 0) {
    throw core::Failure(quotedName(raw) + " cannot be rewritten alone: it has operands");
  }
  const NodeRef copy = core::clone(*op);
  change(copy->op());
  core::requireDepth(op->depth() + native::height(copy->op()));
  op->killContents({cause, mlirOperationGetName(raw)});
  native::takeContents(raw, copy->op());
}

}  // namespace

bool rewriteGreedily(const NodeRef& op, const NodeRef& pdl, const native::RewriteOptions& options) {
  if (options.simplification < 0 || options.simplification > 2) {
    throw std::invalid_argument("the level of region simplification must be 0, 1 or 2");
  }
  requireRewritable(*op);
  core::Job job{core::Task::Rewrite, {op->op()}, {}, std::bit_cast<core::Settings>(options)};
  if (pdl) {
    admit(pdl, *op);
    if (!mlirModuleFromOperation(pdl->op()).ptr) {
      throw std::invalid_argument("expected a module of patterns, not " + quotedName(pdl->op()));
    }
    job.operations.push_back(pdl->op());
  }
  if (pdl || !native::runsNoDialectCode(op->op())) requireSurvivable(*op, job, "the rewrite");
  llvm::DenseSet<const void*> erased;
  bool converged = false;
  {
    const native::TemporaryParent parent(op->op());
    converged = native::unguarded::rewrite(op->op(), pdl ? pdl->op() : MlirOperation{}, options,
                                           [&](const void* part) { erased.insert(part); });
  }
  op->followContents(erased, {"a greedy rewrite of", mlirOperationGetName(op->op())});
  return converged;
}

void applyTransform(const NodeRef& payload, const NodeRef& sequence, const NodeRef& module,
                    const native::TransformOptions& options) {
  requireRewritable(*payload);
  admit(sequence, *payload);
  admit(module, *payload);
  if (!core::view(mlirOperationGetName(sequence->op())).starts_with("transform.") ||
      !mlirModuleFromOperation(module->op()).ptr) {
    throw std::invalid_argument("expected an operation of the transform dialect, and a module");
  }
  replaceContents(payload, "a transform of", [&](MlirOperation copy) {
    // The interpreter adds the module's symbols to the sequence's own, so it gets a copy of both.
    const NodeRef script = core::clone(sequence->root());
    const MlirOperation entry = native::counterpart(sequence->op(), script->op());
    const bool sameTree = &module->root() == &sequence->root();
    const MlirOperation library =
        sameTree ? native::counterpart(module->op(), script->op()) : module->op();
    requireSurvivable(*payload,
                      {core::Task::Transform,
                       {copy, entry, library},
                       {},
                       {options.expensiveChecks, options.singleTopLevelOp},
                       true},
                      "the transform");
    const native::TemporaryParent parent(copy);
    if (!native::unguarded::transform(copy, entry, library, options)) {
      throw core::BadInput("Failed to apply named transform sequence");
    }
  });
}

void mergeSymbols(const NodeRef& target, const NodeRef& source) {
  requireRewritable(*target);
  admit(source, *target);
  if (!native::isSymbolTable(target->op()) || !native::isSymbolTable(source->op())) {
    throw std::invalid_argument("symbols can be merged only between symbol tables");
  }
  replaceContents(target, "a merging of symbols into", [&](MlirOperation copy) {
    requireSurvivable(*target, {core::Task::MergeSymbols, {copy, source->op()}}, "the merge");
    if (!native::unguarded::mergeSymbols(copy, source->op())) {
      throw core::BadInput("Failed to merge symbols");
    }
  });
}

}  // namespace safe_mlir::passes
