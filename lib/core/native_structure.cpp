// Questions about nesting and uses, answered through MLIR's C++ API.
#include <algorithm>

#include "core/native.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Dialect.h"

namespace safe_mlir::native {
namespace {

using mlir::Operation;

template <class Wanted>
Operation* findUserOfContents(Operation* op, const Wanted& wanted);

template <class Users, class Wanted>
Operation* findAmong(const Users& users, const Wanted& wanted) {
  for (Operation* user : users) {
    if (wanted(user)) return user;
  }
  return nullptr;
}

template <class Wanted>
Operation* findUser(Operation* op, const Wanted& wanted) {
  for (mlir::Value result : op->getResults()) {
    if (Operation* user = findAmong(result.getUsers(), wanted)) return user;
  }
  return findUserOfContents(op, wanted);
}

template <class Wanted>
Operation* findUserOfContents(Operation* op, const Wanted& wanted) {
  for (mlir::Region& region : op->getRegions()) {
    for (mlir::Block& block : region) {
      if (Operation* user = findAmong(block.getUsers(), wanted)) return user;
      for (mlir::Value argument : block.getArguments()) {
        if (Operation* user = findAmong(argument.getUsers(), wanted)) return user;
      }
      for (Operation& child : block) {
        if (Operation* user = findUser(&child, wanted)) return user;
      }
    }
  }
  return nullptr;
}

}  // namespace

MlirOperation root(MlirOperation op) {
  Operation* top = unwrap(op);
  while (Operation* parent = top->getParentOp()) top = parent;
  return wrap(top);
}

MlirOperation definer(MlirValue value) {
  Operation* producer = unwrap(value).getDefiningOp();
  return wrap(producer ? producer : unwrap(value).getParentBlock()->getParentOp());
}

MlirOperation owner(MlirRegion region) { return wrap(unwrap(region)->getParentOp()); }

MlirOperation previous(MlirOperation op) {
  return wrap(unwrap(op)->getBlock() ? unwrap(op)->getPrevNode() : nullptr);
}

size_t height(MlirOperation op) {
  size_t below = 0;
  for (mlir::Region& region : unwrap(op)->getRegions()) {
    for (Operation& child : region.getOps()) below = std::max(below, height(wrap(&child)));
  }
  return below + 1;
}

MlirOperation findOutsideUser(MlirOperation op, OwnResults results,
                              llvm::function_ref<bool(MlirOperation)> wanted) {
  Operation* top = unwrap(op);
  const auto outside = [&](Operation* user) {
    return !top->isAncestor(user) && wanted(wrap(user));
  };
  return wrap(results == OwnResults::Count ? findUser(top, outside)
                                           : findUserOfContents(top, outside));
}

void forEachOutsideDefiner(MlirOperation op, llvm::function_ref<void(MlirOperation)> visit) {
  Operation* top = unwrap(op);
  const auto consider = [&](Operation* owner) {
    if (!top->isAncestor(owner)) visit(wrap(owner));
  };
  top->walk([&](Operation* user) {
    for (mlir::Value value : user->getOperands()) consider(unwrap(definer(wrap(value))));
    for (mlir::Block* block : user->getSuccessors()) consider(block->getParentOp());
  });
}

void forEachPart(MlirOperation op, llvm::function_ref<void(const void*)> visit) {
  for (mlir::Region& region : unwrap(op)->getRegions()) {
    visit(&region);
    for (mlir::Block& block : region) {
      visit(&block);
      for (const mlir::Value argument : block.getArguments()) visit(argument.getAsOpaquePointer());
      for (Operation& child : block) {
        visit(&child);
        for (const mlir::Value result : child.getResults()) visit(result.getAsOpaquePointer());
        forEachPart(wrap(&child), visit);
      }
    }
  }
}

void dropAllReferences(MlirOperation op) { unwrap(op)->dropAllReferences(); }

void restoreDefaults(MlirOperation raw) {
  Operation* op = unwrap(raw);
  if (op->isRegistered() && op->getPropertiesStorageSize() != 0) {
    op->getName().populateDefaultProperties(op->getPropertiesStorage());
  }
}

void removeAttribute(MlirOperation raw, std::string_view name) {
  Operation* op = unwrap(raw);
  if (op->isRegistered() || !op->getInherentAttr(name)) {
    op->removeAttr(llvm::StringRef(name));
    return;
  }
  // MLIR would leave a null entry in the properties of an unregistered operation.
  auto& properties = *op->getPropertiesStorage().as<mlir::Attribute*>();
  mlir::NamedAttrList entries(llvm::cast<mlir::DictionaryAttr>(properties));
  entries.erase(llvm::StringRef(name));
  properties = entries.getDictionary(op->getContext());
}

bool isConstant(MlirOperation op) { return unwrap(op)->hasTrait<mlir::OpTrait::ConstantLike>(); }

bool isSymbolTable(MlirOperation op) { return unwrap(op)->hasTrait<mlir::OpTrait::SymbolTable>(); }

bool isIsolatedFromAbove(MlirOperation op) {
  return unwrap(op)->hasTrait<mlir::OpTrait::IsIsolatedFromAbove>();
}

MlirOperation counterpart(MlirOperation raw, MlirOperation copy) {
  Operation* op = unwrap(raw);
  mlir::Block* block = op->getBlock();
  if (!block) return copy;
  mlir::Region* region = block->getParent();
  Operation* parent = unwrap(counterpart(wrap(op->getParentOp()), copy));
  mlir::Block& twin = *std::next(parent->getRegion(region->getRegionNumber()).begin(),
                                 std::distance(region->begin(), block->getIterator()));
  return wrap(&*std::next(twin.begin(), std::distance(block->begin(), op->getIterator())));
}

void takeContents(MlirOperation raw, MlirOperation rawSource) {
  Operation* op = unwrap(raw);
  Operation* source = unwrap(rawSource);
  for (mlir::Region& region : op->getRegions()) region.dropAllReferences();
  for (mlir::Region& region : op->getRegions()) {
    region.takeBody(source->getRegion(region.getRegionNumber()));
  }
  op->setDiscardableAttrs(source->getRawDictionaryAttrs());
  if (op->getPropertiesStorageSize() != 0) op->copyProperties(source->getPropertiesStorage());
}

std::string loadedDialects(MlirContext context) {
  std::string names;
  for (const mlir::Dialect* dialect : unwrap(context)->getLoadedDialects()) {
    names += names.empty() ? "" : " ";
    names += dialect->getNamespace();
  }
  return names;
}

TemporaryParent::TemporaryParent(MlirOperation op) : root_(root(op)) {
  if (!mlirModuleIsNull(mlirModuleFromOperation(root_))) return;
  module_ = mlirModuleCreateEmpty(mlirOperationGetLocation(root_));
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module_), root_);
}

TemporaryParent::~TemporaryParent() {
  if (mlirModuleIsNull(module_)) return;
  mlirOperationRemoveFromParent(root_);
  mlirModuleDestroy(module_);
}

}  // namespace safe_mlir::native
