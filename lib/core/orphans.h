// Trees that no handle reaches, kept only while another tree uses their values or blocks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "mlir-c/IR.h"

namespace safe_mlir::core {

// What the root of a tree is. The operation of a Module stays a root for ever.
enum class Root : uint8_t { Detached, Module };

// Invariant, between calls of the core: from every orphan a chain of uses leads to a tree that
// has a handle. So there are no orphans once there are no handles, even if uses form a cycle.
class Orphans {
 public:
  // Takes a tree whose last handle went. Destroys it, and what only it kept, unless it is in use.
  void add(MlirOperation root, Root kind);
  // Gives up a tree that has a handle again. Empty if it is not an orphan.
  std::optional<Root> remove(MlirOperation root);

  // The orphans that `op` uses: pass them to reconsider() once those uses are gone.
  std::vector<MlirOperation> usedBy(MlirOperation op) const;
  // To be called after anything that removes or moves a use.
  void reconsider(std::vector<MlirOperation> roots = {});

  size_t size() const { return orphans_.size(); }

 private:
  struct Orphan {
    Root kind;
    // Where a chain of uses led at `revision`. It saves following a long chain once per link.
    MlirOperation keeper{};
    uint64_t revision = 0;
  };

  void collect(std::vector<MlirOperation> candidates);
  MlirOperation findKeeper(std::vector<MlirOperation>& group) const;

  llvm::DenseMap<void*, Orphan> orphans_;
  uint64_t revision_ = 1;
};

}  // namespace safe_mlir::core
