// Children, siblings, uses and walks.
#include "core/navigate.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/edit.h"
#include "core/text.h"

namespace safe_mlir::core {
namespace {

MlirOperation after(MlirOperation op) {
  return mlirOperationGetBlock(op).ptr ? mlirOperationGetNextInBlock(op) : MlirOperation{};
}
MlirBlock after(MlirBlock block) { return mlirBlockGetNextInRegion(block); }

template <class Raw>
NodeRef nodeOrNull(Context& context, Raw raw) {
  return raw.ptr ? context.node(raw) : nullptr;
}

// Calls `use` with the first block of a region or the first operation of a block.
template <class Function>
auto withFirstChild(const Node& parent, const Function& use) {
  return parent.kind() == Kind::Region ? use(mlirRegionGetFirstBlock(parent.region()))
                                       : use(mlirBlockGetFirstOperation(parent.block()));
}

// An operation that a walk has entered.
struct Level {
  NodeRef op;
  std::vector<NodeRef> children;
  size_t visited = 0;
};

std::vector<NodeRef> operationsDirectlyIn(const Node& op) {
  std::vector<NodeRef> children;
  for (intptr_t i = 0; i < mlirOperationGetNumRegions(op.op()); ++i) {
    const MlirRegion region = mlirOperationGetRegion(op.op(), i);
    for (MlirBlock block = mlirRegionGetFirstBlock(region); block.ptr; block = after(block)) {
      for (MlirOperation raw = mlirBlockGetFirstOperation(block); raw.ptr; raw = after(raw)) {
        children.push_back(op.context().node(raw));
      }
    }
  }
  return children;
}

}  // namespace

NodeRef blockOf(const Node& op) {
  op.requireAlive();
  if (!op.parent()) throw std::invalid_argument(quotedName(op.op()) + " is not in a block");
  return op.parent();
}

NodeRef bodyOf(const Node& op) {
  const MlirRegion region = mlirOperationGetFirstRegion(op.op());
  const MlirBlock block = region.ptr ? mlirRegionGetFirstBlock(region) : MlirBlock{};
  if (!block.ptr) throw std::invalid_argument(quotedName(op.op()) + " has no body");
  return op.context().node(block);
}

NodeRef firstChild(const Node& parent) {
  return withFirstChild(parent, [&](auto raw) { return nodeOrNull(parent.context(), raw); });
}

NodeRef nextSibling(const Node& child) {
  return child.kind() == Kind::Block ? nodeOrNull(child.context(), after(child.block()))
                                     : nodeOrNull(child.context(), after(child.op()));
}

NodeRef previousSibling(const Node& op) {
  return nodeOrNull(op.context(), native::previous(op.op()));
}

intptr_t childCount(const Node& parent) {
  return withFirstChild(parent, [](auto raw) {
    intptr_t count = 0;
    for (; raw.ptr; raw = after(raw)) ++count;
    return count;
  });
}

NodeRef childAt(const Node& parent, intptr_t index) {
  return withFirstChild(parent, [&](auto raw) {
    intptr_t steps = index < 0 ? position(index, childCount(parent)) : index;
    for (; raw.ptr && steps > 0; --steps) raw = after(raw);
    if (!raw.ptr) position(index, childCount(parent));
    return parent.context().node(raw);
  });
}

NodeRef Cursor::next() {
  parent_->requireAlive();
  if (!coming_) return nullptr;
  coming_->requireAlive();
  if (coming_->parent() != parent_.get()) {
    throw std::runtime_error("the iterator has been invalidated: its next item was moved away");
  }
  return std::exchange(coming_, nextSibling(*coming_));
}

std::vector<Use> uses(const Node& value) {
  std::vector<Use> all;
  for (MlirOpOperand use = mlirValueGetFirstUse(value.value()); use.ptr;
       use = mlirOpOperandGetNextUse(use)) {
    all.push_back(
        {value.context().node(mlirOpOperandGetOwner(use)), mlirOpOperandGetOperandNumber(use)});
  }
  return all;
}

void walk(const NodeRef& op, MlirWalkOrder order,
          llvm::function_ref<MlirWalkResult(const NodeRef&)> visit) {
  op->requireAlive();
  std::vector<Level> levels;
  // Returns false if the walk is to stop.
  const auto enter = [&](const NodeRef& entered) {
    const MlirWalkResult result =
        order == MlirWalkPreOrder ? visit(entered) : MlirWalkResultAdvance;
    if (result == MlirWalkResultAdvance && entered->alive()) {
      levels.push_back({entered, operationsDirectlyIn(*entered)});
    }
    return result != MlirWalkResultInterrupt;
  };
  bool going = enter(op);
  while (going && !levels.empty()) {
    Level& level = levels.back();
    if (level.visited < level.children.size()) {
      const NodeRef child = std::move(level.children[level.visited++]);
      if (child->parentOperation() == level.op.get()) going = enter(child);
      continue;
    }
    const NodeRef left = std::move(level.op);
    levels.pop_back();
    if (order == MlirWalkPostOrder && left->alive()) going = visit(left) != MlirWalkResultInterrupt;
  }
}

}  // namespace safe_mlir::core
