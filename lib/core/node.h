// Ownership: a handle is a counted reference to the node of an operation, region, block or value.
//
// Invariants:
// - An object has at most one live node, and a live node's object exists.
// - A live node refers to the node of its object's parent. So any handle keeps its whole tree
//   alive, and a move relinks one node however many handles lie beneath it.
// - The node of a root owns the tree. When it goes, the tree passes to the context's Orphans.
// - A node dies before its object is destroyed, or before anyone can look at it again. It then
//   remembers only why, and stays dead even if the address is reused.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/simple_ilist.h"

namespace safe_mlir::core {

class OperationHandle;

enum class Kind : uint8_t { Operation, Region, Block, Value };

// Completes "was destroyed by ...", as in {"erase() of", name}.
struct Fate {
  const char* cause = nullptr;
  MlirIdentifier operationName{};
};

class Node : public llvm::RefCountedBase<Node>, public llvm::ilist_node<Node> {
 public:
  Node(const Node&) = delete;
  ~Node();

  Context& context() const { return *context_; }
  Kind kind() const { return kind_; }
  bool alive() const { return fate_.cause == nullptr; }
  // Throws std::runtime_error, saying what destroyed the object, unless it is alive.
  void requireAlive() const;

  // The object, after requireAlive(). Good until the IR is next changed or a handle released.
  MlirOperation op() const { return {checked()}; }
  MlirRegion region() const { return {checked()}; }
  MlirBlock block() const { return {checked()}; }
  MlirValue value() const { return {checked()}; }

  // Operation, block, region, operation and so on upwards. Null for a root or a dead node.
  Node* parent() const { return parent_.get(); }
  // The nearest operation strictly above, or null.
  Node* parentOperation() const;
  Node& root();
  // Whether `other` is this node or lies beneath it.
  bool contains(const Node& other) const;
  // How many operations lie strictly above.
  size_t depth() const;
  bool isModule() const { return rootKind_ == Root::Module; }
  // The entry of the live-operation map, or null.
  OperationHandle* handle() const { return handle_; }

  // Both throw std::runtime_error if the node is dead or a suspended pass forbids the change.
  // Every change asks first, so they also advance the context's revision.
  void requireEditable() const;
  void requireMovable() const;

  // Records a move that has just been made. It may destroy the tree that was left.
  void setParent(NodeRef parent);
  // Kills this node and all beneath it. Returns the former parent, which keeps the tree alive.
  NodeRef kill(Fate fate);
  // Kills an operation's regions and all beneath them. It does not look at the IR.
  void killContents(Fate fate);
  // Catches up with what MLIR has done inside an operation: kills the nodes whose objects are gone
  // and relinks those that moved. An address in `erased` is gone even if it is in use again.
  void followContents(const llvm::DenseSet<const void*>& erased, Fate fate);

 private:
  friend class Context;
  friend class OperationHandle;

  Node(Context& context, Kind kind, void* object, NodeRef parent);
  void* checked() const;
  void forgetHandle();
  void listBeneath(std::vector<NodeRef>& nodes);
  const void* actualParent() const;

  Kind kind_;
  Root rootKind_ = Root::Detached;
  ContextRef context_;
  void* object_;
  NodeRef parent_;
  llvm::simple_ilist<Node> children_;
  OperationHandle* handle_ = nullptr;
  Fate fate_;
};

// An entry of the live-operation map: the one handle that stands for an operation in a language
// binding. Clearing the map invalidates it, but it keeps its tree alive until it is released.
class OperationHandle {
 public:
  // `node` must have no handle.
  OperationHandle(NodeRef node, void* wrapper);
  OperationHandle(const OperationHandle&) = delete;
  ~OperationHandle();

  // Throws std::runtime_error if the operation was destroyed or the map cleared.
  const NodeRef& node() const;
  const Node* identity() const { return node_.get(); }
  void* wrapper() const { return wrapper_; }

 private:
  NodeRef node_;
  void* wrapper_;
};

// A handle to a Module's operation that counts as a live module.
class ModuleHandle {
 public:
  explicit ModuleHandle(NodeRef node);
  ModuleHandle(const ModuleHandle&) = delete;
  ~ModuleHandle();

  const NodeRef& node() const { return node_; }
  MlirModule raw() const { return mlirModuleFromOperation(node_->op()); }

 private:
  NodeRef node_;
};

}  // namespace safe_mlir::core
