// Looks up, inserts and erases symbols.
#include "core/symbols.h"

#include <stdexcept>
#include <unordered_set>

#include "core/edit.h"
#include "core/navigate.h"
#include "core/text.h"
#include "mlir-c/BuiltinAttributes.h"

namespace safe_mlir::core {
namespace {

bool isString(MlirAttribute attribute) {
  return attribute.ptr && mlirAttributeIsAString(attribute);
}

// The first symbol in `table` for which `wanted(op, name)` holds.
template <class Wanted>
MlirOperation findSymbol(const Node& table, const Wanted& wanted) {
  MlirOperation op = mlirBlockGetFirstOperation(bodyOf(table)->block());
  for (; op.ptr; op = mlirOperationGetNextInBlock(op)) {
    const MlirAttribute name = mlirOperationGetAttributeByName(op, stringRef(kSymbolName));
    if (isString(name) && wanted(op, view(mlirStringAttrGetValue(name)))) break;
  }
  return op;
}

std::string unusedName(const Node& table, const Node& op, std::string_view wish) {
  std::unordered_set<std::string_view> taken;
  findSymbol(table, [&](MlirOperation other, std::string_view name) {
    if (other.ptr != op.op().ptr && name.starts_with(wish)) taken.insert(name);
    return false;
  });
  std::string name(wish);
  for (size_t i = 0; taken.contains(name); ++i) name = std::string(wish) + "_" + std::to_string(i);
  return name;
}

}  // namespace

MlirAttribute stringAttribute(const Node& op, std::string_view name) {
  const MlirAttribute attribute = mlirOperationGetAttributeByName(op.op(), stringRef(name));
  if (!isString(attribute)) {
    throw std::invalid_argument(quotedName(op.op()) + " has no string attribute '" +
                                std::string(name) + "'");
  }
  return attribute;
}

NodeRef lookupSymbol(const Node& table, std::string_view name) {
  const MlirOperation op =
      findSymbol(table, [&](MlirOperation, std::string_view other) { return other == name; });
  return op.ptr ? table.context().node(op) : nullptr;
}

MlirAttribute insertSymbol(Node& table, Node& op) {
  const NodeRef body = bodyOf(table);
  const std::string name =
      unusedName(table, op, view(mlirStringAttrGetValue(stringAttribute(op, kSymbolName))));
  if (!op.parent()) {
    const MlirOperation terminator = mlirBlockGetTerminator(body->block());
    place(op, *body, terminator.ptr ? table.context().node(terminator).get() : nullptr);
  } else if (op.parent() != body.get()) {
    throw std::invalid_argument("the symbol is in another block: detach it first");
  }
  const MlirAttribute attribute = mlirStringAttrGet(table.context().raw(), stringRef(name));
  setAttribute(op, kSymbolName, attribute);
  return attribute;
}

void eraseSymbol(const Node& table, Node& op) {
  table.requireAlive();
  stringAttribute(op, kSymbolName);
  if (op.parentOperation() != &table) {
    throw std::invalid_argument("the symbol is not in this symbol table");
  }
  erase(op, "a SymbolTable's erase() of");
}

void replaceSymbolUses(Node& from, std::string_view oldName, std::string_view newName) {
  from.requireEditable();
  if (mlirLogicalResultIsFailure(
          mlirSymbolTableReplaceAllSymbolUses(stringRef(oldName), stringRef(newName), from.op()))) {
    throw std::invalid_argument("the uses of the symbol cannot all be found");
  }
}

std::vector<FoundTable> symbolTablesIn(const Node& from, bool allUsesVisible) {
  std::vector<FoundTable> tables;
  mlirSymbolTableWalkSymbolTables(
      from.op(), allUsesVisible,
      [](MlirOperation op, bool visible, void* found) {
        static_cast<std::vector<FoundTable>*>(found)->push_back(
            {Context::find(mlirOperationGetContext(op))->node(op), visible});
      },
      &tables);
  return tables;
}

}  // namespace safe_mlir::core
