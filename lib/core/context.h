// An MLIR context and the record of which of its objects have handles.
//
// The core has no locks: its caller lets one thread in at a time, as Python's GIL does. It calls
// back only where a function takes a callback, and holds no unchecked pointer across one.
#pragma once

#include <string_view>
#include <thread>
#include <vector>

#include "core/native.h"
#include "core/orphans.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/IntrusiveRefCntPtr.h"
#include "mlir-c/AffineExpr.h"
#include "mlir-c/IR.h"

namespace safe_mlir::core {

class Context;
class Node;
using ContextRef = llvm::IntrusiveRefCntPtr<Context>;
using NodeRef = llvm::IntrusiveRefCntPtr<Node>;

// A pass that has called back, while MLIR's pass manager waits with pointers into the IR.
struct SuspendedPass {
  NodeRef op;     // It and its ancestors must stay where they are.
  NodeRef scope;  // Under this, only `op` may change.
  std::thread::id thread;
};

class Context : public llvm::RefCountedBase<Context> {
 public:
  // Every dialect is available, and loads on first use. Threading is off.
  static ContextRef create();
  // Null unless `raw` belongs to a live Context.
  static Context* find(MlirContext raw);
  static size_t liveCount();

  Context(const Context&) = delete;
  ~Context();

  MlirContext raw() const { return raw_; }
  // Unlike an address, no later context has the same.
  uint64_t serial() const { return serial_; }
  // Throws std::invalid_argument unless `other` is this context.
  void requireSame(MlirContext other, const char* what) const;
  void loadDialectOf(std::string_view operationName);

  // Each returns its argument, or throws std::invalid_argument if that is too big to print.
  MlirType bounded(MlirType type);
  MlirAttribute bounded(MlirAttribute attribute);
  MlirLocation bounded(MlirLocation location);
  MlirAffineExpr bounded(MlirAffineExpr expression);

  // The node of an object in one of this context's trees.
  NodeRef node(MlirOperation op);
  NodeRef node(MlirRegion region);
  NodeRef node(MlirBlock block);
  NodeRef node(MlirValue value);
  // Takes ownership of a new operation that has no parent.
  NodeRef adopt(MlirOperation op, Root kind = Root::Detached);
  // Takes ownership of a module from elsewhere, unless it is already one of this context's.
  NodeRef adopt(MlirModule module);

  size_t liveOperationCount() const { return liveOperations_; }
  size_t liveModuleCount() const { return liveModules_; }
  // Invalidates every OperationHandle, and returns how many there were.
  size_t clearLiveOperations();

  void enableThreads(bool enable);
  // Keeps MLIR on the calling thread for its lifetime, whatever enableThreads() asked for.
  class SingleThreaded {
   public:
    explicit SingleThreaded(Context& context);
    SingleThreaded(const SingleThreaded&) = delete;
    ~SingleThreaded();

   private:
    Context& context_;
  };

  Orphans orphans;
  // Goes up whenever the IR of this context may change.
  uint64_t revision = 0;
  // The result types that inference has found, by a digest of the operation.
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, std::vector<MlirType>> inferredTypes;
  // Whether it has been given dialects or operations that the helper may not know.
  bool isExtended = false;
  std::vector<const SuspendedPass*> suspendedPasses;
  // For the language binding: the object that stands for this context.
  void* wrapper = nullptr;

 private:
  friend class Node;
  friend class OperationHandle;
  friend class ModuleHandle;

  Context();
  static void abandonThreads();

  MlirContext raw_;
  uint64_t serial_;
  // Not MLIR's own, which in a forked child could be neither used nor destroyed.
  MlirLlvmThreadPool threads_{};
  llvm::DenseMap<const void*, Node*> nodes_;  // Exactly the nodes that are alive.
  native::Extents extents_;
  size_t liveOperations_ = 0;
  size_t liveModules_ = 0;
  size_t singleThreadedScopes_ = 0;
  bool wantsThreads_ = false;
};

}  // namespace safe_mlir::core
