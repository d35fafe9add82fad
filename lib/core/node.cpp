// The life and death of nodes and handles.
#include "core/node.h"

#include <array>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Compiler.h"

namespace safe_mlir::core {
namespace {

constexpr std::array kKindNames{"operation", "region", "block", "value"};

}  // namespace

Node::Node(Context& context, Kind kind, void* object, NodeRef parent)
    : kind_(kind), context_(&context), object_(object), parent_(std::move(parent)) {
  context.nodes_[object] = this;
  if (parent_) parent_->children_.push_back(*this);
}

Node::~Node() {
  if (!alive()) return;
  context_->nodes_.erase(object_);
  if (parent_) {
    parent_->children_.remove(*this);
  } else {
    context_->orphans.add({object_}, rootKind_);
  }
}

void Node::requireAlive() const {
  if (alive()) return;
  throw std::runtime_error(std::string("the ") + kKindNames[static_cast<size_t>(kind_)] +
                           " has been invalidated: it was destroyed by " + fate_.cause + " '" +
                           std::string(view(fate_.operationName)) + "'");
}

void* Node::checked() const {
  requireAlive();
#if LLVM_ADDRESS_SANITIZER_BUILD
  // MLIR is not instrumented, so AddressSanitizer sees a stale pointer only if it is read here.
  [[maybe_unused]] const char probe = *static_cast<const volatile char*>(object_);
#endif
  return object_;
}

Node* Node::parentOperation() const {
  Node* above = parent();
  while (above && above->kind_ != Kind::Operation) above = above->parent();
  return above;
}

Node& Node::root() {
  Node* top = this;
  while (top->parent_) top = top->parent();
  return *top;
}

bool Node::contains(const Node& other) const {
  const Node* above = &other;
  while (above && above != this) above = above->parent();
  return above != nullptr;
}

size_t Node::depth() const {
  size_t count = 0;
  for (const Node* above = parentOperation(); above; above = above->parentOperation()) ++count;
  return count;
}

void Node::requireEditable() const {
  requireAlive();
  ++context_->revision;
  for (const SuspendedPass* pass : context_->suspendedPasses) {
    if (pass->scope->contains(*this) && !pass->op->contains(*this)) {
      throw std::runtime_error("a pass is running on " + quotedName(pass->op->op()) +
                               ", so the IR around that operation is read-only");
    }
  }
}

void Node::requireMovable() const {
  requireEditable();
  for (const SuspendedPass* pass : context_->suspendedPasses) {
    if (contains(*pass->op)) {
      throw std::runtime_error("a pass is running on " + quotedName(pass->op->op()) +
                               ", so that operation cannot be moved or destroyed");
    }
  }
}

void Node::setParent(NodeRef parent) {
  if (parent_) parent_->children_.remove(*this);
  if (parent) parent->children_.push_back(*this);
  context_->orphans.reconsider();
  parent_.swap(parent);
}

NodeRef Node::kill(Fate fate) {
  const NodeRef self = this;  // Its children may hold the only other references.
  while (!children_.empty()) children_.front().kill(fate);
  forgetHandle();
  context_->nodes_.erase(object_);
  fate_ = fate;
  if (parent_) parent_->children_.remove(*this);
  return std::exchange(parent_, nullptr);
}

void Node::killContents(Fate fate) {
  for (Node& child : llvm::make_early_inc_range(children_)) {
    if (child.kind_ == Kind::Region) child.kill(fate);
  }
}

void Node::listBeneath(std::vector<NodeRef>& nodes) {
  for (Node& child : children_) nodes.emplace_back(&child)->listBeneath(nodes);
}

const void* Node::actualParent() const {
  if (kind_ == Kind::Operation) return mlirOperationGetBlock(op()).ptr;
  if (kind_ == Kind::Region) return native::owner(region()).ptr;
  if (kind_ == Kind::Block) return mlirBlockGetParentRegion(block()).ptr;
  return mlirValueIsAOpResult(value()) ? mlirOpResultGetOwner(value()).ptr
                                       : mlirBlockArgumentGetOwner(value()).ptr;
}

void Node::followContents(const llvm::DenseSet<const void*>& erased, Fate fate) {
  llvm::DenseSet<const void*> present;
  native::forEachPart(op(), [&](const void* part) { present.insert(part); });
  std::vector<NodeRef> beneath;
  for (Node& child : children_) {
    if (child.kind_ == Kind::Region) beneath.emplace_back(&child)->listBeneath(beneath);
  }
  const auto isThere = [&](const Node& node) {
    return &node == this || (present.contains(node.object_) && !erased.contains(node.object_));
  };
  std::vector<NodeRef> gone;
  std::vector<NodeRef> moved;
  for (const NodeRef& node : beneath) {
    const bool stayed =
        isThere(*node) && isThere(*node->parent_) && node->actualParent() == node->parent_->object_;
    // Only operations and blocks can move: anything else is new, at an address that was freed.
    const bool canMove = node->kind_ == Kind::Operation || node->kind_ == Kind::Block;
    if (!stayed) (canMove && isThere(*node) ? moved : gone).push_back(node);
  }
  // These wait here while the nodes of their former parents die.
  for (const NodeRef& node : moved) node->setParent(this);
  for (const NodeRef& node : gone) {
    if (node->alive()) node->kill(fate);
  }
  for (const NodeRef& node : moved) {
    void* parent = const_cast<void*>(node->actualParent());
    node->setParent(node->kind_ == Kind::Block ? context_->node(MlirRegion{parent})
                                               : context_->node(MlirBlock{parent}));
  }
}

void Node::forgetHandle() {
  if (std::exchange(handle_, nullptr)) --context_->liveOperations_;
}

OperationHandle::OperationHandle(NodeRef node, void* wrapper)
    : node_(std::move(node)), wrapper_(wrapper) {
  node_->requireAlive();
  node_->handle_ = this;
  ++node_->context().liveOperations_;
}

OperationHandle::~OperationHandle() {
  if (node_->handle_ == this) node_->forgetHandle();
}

const NodeRef& OperationHandle::node() const {
  if (node_->handle_ == this) return node_;
  node_->requireAlive();
  throw std::runtime_error("the operation has been invalidated by _clear_live_operations()");
}

ModuleHandle::ModuleHandle(NodeRef node) : node_(std::move(node)) {
  ++node_->context().liveModules_;
}

ModuleHandle::~ModuleHandle() { --node_->context().liveModules_; }

}  // namespace safe_mlir::core
