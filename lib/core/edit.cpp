// Changes IR and keeps the nodes in step with it.
#include "core/edit.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "core/build.h"
#include "core/limits.h"
#include "core/navigate.h"
#include "core/text.h"

namespace safe_mlir::core {
namespace {

void requireNotModule(const Node& op, const char* action) {
  if (op.isModule()) {
    throw std::invalid_argument(std::string("a Module's own operation cannot be ") + action);
  }
}

void requireMovableInto(const Node& moved, const Node& destination) {
  destination.requireAlive();
  moved.requireMovable();
  destination.requireEditable();
  moved.context().requireSame(destination.context().raw(), "destination");
  if (moved.contains(destination)) {
    throw std::invalid_argument("an operation or block cannot be put inside itself");
  }
}

void requireOwn(const Context& context, Argument argument) {
  context.requireSame(mlirTypeGetContext(argument.type), "type");
  context.requireSame(mlirLocationGetContext(argument.location), "location");
}

}  // namespace

intptr_t position(intptr_t index, intptr_t size) {
  if (index < -size || index >= size) {
    throw std::out_of_range("index " + std::to_string(index) + " is out of range for " +
                            std::to_string(size) + " items");
  }
  return index < 0 ? index + size : index;
}

void requireDepth(size_t levels) {
  if (levels > kMaxOperationDepth) {
    throw std::invalid_argument("operations may nest " + std::to_string(kMaxOperationDepth) +
                                " deep at most");
  }
}

void requireUsable(const Context& context, const Node& used, const char* what) {
  used.requireEditable();
  context.requireSame(used.context().raw(), what);
}

void place(Node& op, Node& block, Node* before) {
  const MlirOperation next = before ? before->op() : MlirOperation{};
  requireMovableInto(op, block);
  requireNotModule(op, "moved");
  if (before && before->parent() != &block) {
    throw std::invalid_argument("the operation to insert before has left the block");
  }
  if (before == &op) return;
  if (block.depth() > op.depth()) requireDepth(block.depth() + native::height(op.op()));
  if (op.parent()) mlirOperationRemoveFromParent(op.op());
  mlirBlockInsertOwnedOperationBefore(block.block(), next, op.op());
  op.setParent(&block);
}

void moveBeside(Node& op, Node& other, Side side) {
  op.requireAlive();
  const NodeRef block = blockOf(other);
  place(op, *block, side == Side::Before ? &other : nextSibling(other).get());
}

void detach(Node& op) {
  op.requireMovable();
  blockOf(op);
  mlirOperationRemoveFromParent(op.op());
  op.setParent(nullptr);
}

void erase(Node& op, const char* cause) {
  op.requireMovable();
  requireNotModule(op, "erased");
  const MlirOperation raw = op.op();
  if (const MlirOperation user = native::findOutsideUser(raw, native::OwnResults::Count);
      user.ptr) {
    throw std::invalid_argument(quotedName(raw) + " cannot be erased: it is still used by " +
                                quotedName(user));
  }
  Orphans& orphans = op.context().orphans;
  std::vector<MlirOperation> used = orphans.usedBy(raw);
  const NodeRef formerParent = op.kill({cause, mlirOperationGetName(raw)});
  // MLIR frees region by region, which is too late for a use that crosses between them.
  native::dropAllReferences(raw);
  mlirOperationDestroy(raw);
  orphans.reconsider(std::move(used));
}

NodeRef createBlock(Node& region, MlirBlock before, std::span<const Argument> arguments) {
  region.requireEditable();
  for (const Argument argument : arguments) requireOwn(region.context(), argument);
  const MlirBlock block = mlirBlockCreate(0, nullptr, nullptr);
  for (const auto [type, location] : arguments) mlirBlockAddArgument(block, type, location);
  mlirRegionInsertOwnedBlockBefore(region.region(), before, block);
  return region.context().node(block);
}

void appendBlock(Node& block, Node& region) {
  requireMovableInto(block, region);
  for (MlirOperation op = mlirBlockGetFirstOperation(block.block()); op.ptr;
       op = mlirOperationGetNextInBlock(op)) {
    requireDepth(region.depth() + native::height(op));
  }
  mlirBlockDetach(block.block());
  mlirRegionAppendOwnedBlock(region.region(), block.block());
  block.setParent(&region);
}

NodeRef addArgument(Node& block, Argument argument) {
  block.requireEditable();
  requireOwn(block.context(), argument);
  return block.context().node(
      mlirBlockAddArgument(block.block(), argument.type, argument.location));
}

void eraseArgument(Node& block, intptr_t index) {
  block.requireEditable();
  index = position(index, mlirBlockGetNumArguments(block.block()));
  const MlirValue argument = mlirBlockGetArgument(block.block(), index);
  if (const MlirOpOperand use = mlirValueGetFirstUse(argument); use.ptr) {
    throw std::invalid_argument("the argument cannot be erased: it is still used by " +
                                quotedName(mlirOpOperandGetOwner(use)));
  }
  block.context().node(argument)->kill(
      {"erase_argument() on a block of", mlirOperationGetName(block.parentOperation()->op())});
  mlirBlockEraseArgument(block.block(), index);
}

void setOperand(Node& op, intptr_t index, Node& value) {
  op.requireEditable();
  requireUsable(op.context(), value, "value");
  index = position(index, mlirOperationGetNumOperands(op.op()));
  const MlirOperation former = native::definer(mlirOperationGetOperand(op.op(), index));
  mlirOperationSetOperand(op.op(), index, value.value());
  op.context().orphans.reconsider({native::root(former)});
}

void setSuccessor(Node& op, intptr_t index, Node& block) {
  op.requireEditable();
  requireUsable(op.context(), block, "block");
  index = position(index, mlirOperationGetNumSuccessors(op.op()));
  const MlirBlock former = mlirOperationGetSuccessor(op.op(), index);
  mlirOperationSetSuccessor(op.op(), index, block.block());
  op.context().orphans.reconsider({native::root(mlirBlockGetParentOperation(former))});
}

void replaceUses(Node& value, Node& replacement, std::span<const NodeRef> exceptIn) {
  std::vector<Use> changing = uses(value);
  requireUsable(value.context(), replacement, "replacement");
  for (const NodeRef& op : exceptIn) op->requireAlive();
  std::erase_if(changing, [&](const Use& use) { return std::ranges::count(exceptIn, use.op); });
  for (const Use& use : changing) use.op->requireEditable();
  for (const Use& use : changing) {
    mlirOperationSetOperand(use.op->op(), use.index, replacement.value());
  }
  value.context().orphans.reconsider();
}

void setType(Node& value, MlirType type) {
  value.requireEditable();
  value.context().requireSame(mlirTypeGetContext(type), "type");
  mlirValueSetType(value.value(), type);
}

void setAttribute(Node& op, std::string_view name, MlirAttribute attribute) {
  op.requireEditable();
  const MlirNamedAttribute named = namedAttribute(op.context(), name, attribute);
  const MlirAttribute former = mlirOperationGetAttributeByName(op.op(), stringRef(name));
  mlirOperationSetAttributeByName(op.op(), stringRef(name), named.attribute);
  // A registered operation silently drops an attribute of its own that has the wrong kind.
  if (mlirOperationGetAttributeByName(op.op(), stringRef(name)).ptr != attribute.ptr) {
    if (former.ptr) mlirOperationSetAttributeByName(op.op(), stringRef(name), former);
    throw std::invalid_argument(quotedName(op.op()) + " cannot hold that kind of attribute as '" +
                                std::string(name) + "'");
  }
}

bool removeAttribute(Node& op, std::string_view name) {
  op.requireEditable();
  if (!mlirOperationGetAttributeByName(op.op(), stringRef(name)).ptr) return false;
  native::removeAttribute(op.op(), name);
  native::restoreDefaults(op.op());
  return true;
}

}  // namespace safe_mlir::core
