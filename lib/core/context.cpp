// Creates contexts, and finds or makes the node of each object in them.
#include "core/context.h"

#include <pthread.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/limits.h"
#include "core/node.h"
#include "core/text.h"
#include "mlir-c/RegisterEverything.h"

namespace safe_mlir::core {
namespace {

// Never destroyed, because a context may outlive static destructors.
llvm::DenseMap<void*, Context*>& liveContexts() {
  static auto* const contexts = new llvm::DenseMap<void*, Context*>;
  return *contexts;
}

MlirDialectRegistry allDialects() {
  static const MlirDialectRegistry registry = [] {
    const MlirDialectRegistry all = mlirDialectRegistryCreate();
    mlirRegisterAllDialects(all);
    return all;
  }();
  return registry;
}

native::Extent measure(MlirAffineExpr expression, native::Extents& known) {
  if (!mlirAffineExprIsABinary(expression)) return {};
  if (const auto found = known.find(expression.ptr); found != known.end()) return found->second;
  const native::Extent left = measure(mlirAffineBinaryOpExprGetLHS(expression), known);
  const native::Extent right = measure(mlirAffineBinaryOpExprGetRHS(expression), known);
  return known[expression.ptr] = {std::max(left.depth, right.depth) + 1,
                                  std::min(left.parts + right.parts, kMaxElementParts) + 1};
}

void requireBounded(native::Extent extent) {
  if (!native::isBounded(extent)) {
    throw std::invalid_argument("a type, attribute, location or affine expression may nest " +
                                std::to_string(kMaxElementDepth) + " deep and have " +
                                std::to_string(kMaxElementParts) + " parts at most");
  }
}

}  // namespace

Context::Context() : raw_(mlirContextCreateWithRegistry(allDialects(), false)) {
  static uint64_t made = 0;
  serial_ = ++made;
  liveContexts()[raw_.ptr] = this;
}

Context::~Context() {
  liveContexts().erase(raw_.ptr);
  mlirContextDestroy(raw_);
  if (threads_.ptr) mlirLlvmThreadPoolDestroy(threads_);
}

ContextRef Context::create() { return new Context; }
Context* Context::find(MlirContext raw) { return liveContexts().lookup(raw.ptr); }
size_t Context::liveCount() { return liveContexts().size(); }

void Context::requireSame(MlirContext other, const char* what) const {
  if (other.ptr != raw_.ptr) {
    throw std::invalid_argument(std::string("the ") + what + " belongs to another Context");
  }
}

void Context::loadDialectOf(std::string_view operationName) {
  mlirContextGetOrLoadDialect(raw_, stringRef(operationName.substr(0, operationName.find('.'))));
}

MlirType Context::bounded(MlirType type) {
  requireBounded(native::measure(type, extents_));
  return type;
}

MlirAttribute Context::bounded(MlirAttribute attribute) {
  requireBounded(native::measure(attribute, extents_));
  return attribute;
}

MlirLocation Context::bounded(MlirLocation location) {
  bounded(mlirLocationGetAttribute(location));
  return location;
}

MlirAffineExpr Context::bounded(MlirAffineExpr expression) {
  requireBounded(measure(expression, extents_));
  return expression;
}

NodeRef Context::node(MlirOperation op) {
  if (Node* known = nodes_.lookup(op.ptr)) return known;
  if (const MlirBlock block = mlirOperationGetBlock(op); block.ptr) {
    return new Node(*this, Kind::Operation, op.ptr, node(block));
  }
  const std::optional<Root> kind = orphans.remove(op);
  if (!kind) throw std::invalid_argument("the operation is in a tree that safe_mlir does not own");
  return adopt(op, *kind);
}

NodeRef Context::node(MlirRegion region) {
  if (Node* known = nodes_.lookup(region.ptr)) return known;
  return new Node(*this, Kind::Region, region.ptr, node(native::owner(region)));
}

NodeRef Context::node(MlirBlock block) {
  if (Node* known = nodes_.lookup(block.ptr)) return known;
  return new Node(*this, Kind::Block, block.ptr, node(mlirBlockGetParentRegion(block)));
}

NodeRef Context::node(MlirValue value) {
  if (Node* known = nodes_.lookup(value.ptr)) return known;
  return new Node(*this, Kind::Value, const_cast<void*>(value.ptr),
                  mlirValueIsAOpResult(value) ? node(mlirOpResultGetOwner(value))
                                              : node(mlirBlockArgumentGetOwner(value)));
}

NodeRef Context::adopt(MlirOperation op, Root kind) {
  NodeRef root = new Node(*this, Kind::Operation, op.ptr, nullptr);
  root->rootKind_ = kind;
  return root;
}

NodeRef Context::adopt(MlirModule module) {
  const MlirOperation op = mlirModuleGetOperation(module);
  if (mlirOperationGetBlock(op).ptr) throw std::invalid_argument("the module is inside a block");
  orphans.remove(op);
  NodeRef root = nodes_.contains(op.ptr) ? node(op) : adopt(op);
  root->rootKind_ = Root::Module;
  return root;
}

size_t Context::clearLiveOperations() {
  const size_t count = liveOperations_;
  for (const auto& entry : nodes_) entry.second->forgetHandle();
  return count;
}

void Context::enableThreads(bool enable) {
  wantsThreads_ = enable;
  mlirContextEnableMultithreading(raw_, false);
  if (enable && singleThreadedScopes_ == 0) {
    [[maybe_unused]] static const int registered = pthread_atfork({}, {}, abandonThreads);
    if (!threads_.ptr) threads_ = mlirLlvmThreadPoolCreate();
    mlirContextSetThreadPool(raw_, threads_);
  } else if (threads_.ptr) {
    mlirLlvmThreadPoolDestroy(std::exchange(threads_, {}));
  }
}

// A forked child has its parent's pools but none of their threads, so it starts new pools.
void Context::abandonThreads() {
  for (const auto& [raw, context] : liveContexts()) {
    context->threads_ = {};
    context->enableThreads(context->wantsThreads_);
  }
}

Context::SingleThreaded::SingleThreaded(Context& context) : context_(context) {
  ++context_.singleThreadedScopes_;
  context_.enableThreads(context_.wantsThreads_);
}

Context::SingleThreaded::~SingleThreaded() {
  --context_.singleThreadedScopes_;
  context_.enableThreads(context_.wantsThreads_);
}

}  // namespace safe_mlir::core
