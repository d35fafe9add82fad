// Decides when a tree without handles can be destroyed.
#include "core/orphans.h"

#include "core/native.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace safe_mlir::core {

void Orphans::add(MlirOperation root, Root kind) {
  orphans_[root.ptr] = {kind};
  collect({root});
}

std::optional<Root> Orphans::remove(MlirOperation root) {
  const auto entry = orphans_.find(root.ptr);
  if (entry == orphans_.end()) return std::nullopt;
  const Root kind = entry->second.kind;
  orphans_.erase(entry);
  return kind;
}

std::vector<MlirOperation> Orphans::usedBy(MlirOperation op) const {
  std::vector<MlirOperation> roots;
  if (orphans_.empty()) return roots;
  llvm::SmallPtrSet<void*, 4> seen;
  native::forEachOutsideDefiner(op, [&](MlirOperation definer) {
    const MlirOperation root = native::root(definer);
    if (orphans_.contains(root.ptr) && seen.insert(root.ptr).second) roots.push_back(root);
  });
  return roots;
}

void Orphans::reconsider(std::vector<MlirOperation> roots) {
  ++revision_;
  collect(std::move(roots));
}

void Orphans::collect(std::vector<MlirOperation> candidates) {
  while (!candidates.empty()) {
    std::vector<MlirOperation> group{candidates.back()};
    candidates.pop_back();
    const auto entry = orphans_.find(group.front().ptr);
    if (entry == orphans_.end()) continue;
    if (const MlirOperation keeper = findKeeper(group); keeper.ptr) {
      entry->second.keeper = keeper;
      entry->second.revision = revision_;
      continue;
    }
    for (const MlirOperation root : group) orphans_.erase(root.ptr);
    for (const MlirOperation root : group) {
      for (const MlirOperation used : usedBy(root)) candidates.push_back(used);
      native::dropAllReferences(root);
    }
    for (const MlirOperation root : group) mlirOperationDestroy(root);
    ++revision_;
  }
}

// Follows uses from the one tree in `group` to a tree with a handle. If there is none, `group`
// ends up holding every tree on the way, all of them garbage.
MlirOperation Orphans::findKeeper(std::vector<MlirOperation>& group) const {
  llvm::SmallPtrSet<void*, 4> seen{group.front().ptr};
  MlirOperation keeper{};
  for (size_t i = 0; i < group.size() && !keeper.ptr; ++i) {
    native::findOutsideUser(group[i], native::OwnResults::Count, [&](MlirOperation user) {
      const MlirOperation root = native::root(user);
      const auto entry = orphans_.find(root.ptr);
      if (entry == orphans_.end()) {
        keeper = root;
      } else if (entry->second.revision == revision_ &&
                 !orphans_.contains(entry->second.keeper.ptr)) {
        keeper = entry->second.keeper;
      } else if (seen.insert(root.ptr).second) {
        group.push_back(root);
      }
      return keeper.ptr != nullptr;
    });
  }
  return keeper;
}

}  // namespace safe_mlir::core
