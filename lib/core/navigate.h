// Gets from one handle to others, in ways that survive changes to the IR along the way.
#pragma once

#include <vector>

#include "core/node.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace safe_mlir::core {

// Throws std::invalid_argument if `op` is in no block.
NodeRef blockOf(const Node& op);
// The only block of a module or symbol table. Throws std::invalid_argument if it has none.
NodeRef bodyOf(const Node& op);

// Of the blocks in a region or the operations in a block. Null where there is none.
NodeRef firstChild(const Node& parent);
NodeRef nextSibling(const Node& child);
NodeRef previousSibling(const Node& op);
intptr_t childCount(const Node& parent);
NodeRef childAt(const Node& parent, intptr_t index);

// Steps through the children of a region or block. It looks one ahead, so the child that it last
// gave may be erased or moved; if that happens to the coming one, next() throws.
class Cursor {
 public:
  explicit Cursor(NodeRef parent) : parent_(std::move(parent)), coming_(firstChild(*parent_)) {}
  // Null at the end.
  NodeRef next();

 private:
  NodeRef parent_;
  NodeRef coming_;
};

struct Use {
  NodeRef op;
  intptr_t index;
};
std::vector<Use> uses(const Node& value);

// Visits `op` and the operations under it. The callback may change anything: the children of an
// operation are listed when the walk enters it, and those that have since left it are skipped.
void walk(const NodeRef& op, MlirWalkOrder order,
          llvm::function_ref<MlirWalkResult(const NodeRef&)> visit);

}  // namespace safe_mlir::core
