// Creates, clones and parses operations.
#include "core/build.h"

#include <stdexcept>

#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/limits.h"
#include "core/text.h"
#include "llvm/ADT/SmallVector.h"

namespace safe_mlir::core {
namespace {

NodeRef adoptParsed(Context& context, MlirOperation op, Root kind, size_t textDepth) {
  NodeRef root = context.adopt(op, kind);
  // One level for the innermost operation, and one for a module that the parser may have added.
  if (textDepth + 2 > kMaxOperationDepth) requireDepth(native::height(op));
  return root;
}

}  // namespace

MlirNamedAttribute namedAttribute(Context& context, std::string_view name,
                                  MlirAttribute attribute) {
  if (name.empty()) throw std::invalid_argument("an attribute's name cannot be empty");
  context.requireSame(mlirAttributeGetContext(attribute), "attribute");
  return {mlirIdentifierGet(context.raw(), stringRef(name)), attribute};
}

NodeRef createOperation(Context& context, const OperationSpec& spec) {
  llvm::SmallVector<MlirValue> operands;
  for (const NodeRef& operand : spec.operands) {
    requireUsable(context, *operand, "operand");
    operands.push_back(operand->value());
  }
  llvm::SmallVector<MlirBlock> successors;
  for (const NodeRef& successor : spec.successors) {
    requireUsable(context, *successor, "successor");
    successors.push_back(successor->block());
  }
  llvm::SmallVector<MlirNamedAttribute> attributes;
  for (const auto& [name, attribute] : spec.attributes) {
    attributes.push_back(namedAttribute(context, name, attribute));
  }
  for (const MlirType type : spec.results) context.requireSame(mlirTypeGetContext(type), "type");
  context.requireSame(mlirLocationGetContext(spec.location), "location");
  if (spec.name.empty()) throw std::invalid_argument("an operation's name cannot be empty");
  if (spec.regions > kMaxRegions) {
    throw std::invalid_argument("the number of regions must be from 0 to " +
                                std::to_string(kMaxRegions));
  }
  // An operation made before its dialect loads would later be read with the wrong layout.
  context.loadDialectOf(spec.name);

  llvm::SmallVector<MlirRegion> regions(spec.regions);
  for (MlirRegion& region : regions) region = mlirRegionCreate();
  MlirOperationState state = mlirOperationStateGet(stringRef(spec.name), spec.location);
  // Adding nothing would allocate an array that MLIR does not free.
  const auto add = [&](auto adder, const auto& items) {
    if (!items.empty()) adder(&state, items.size(), items.data());
  };
  add(mlirOperationStateAddResults, spec.results);
  add(mlirOperationStateAddOperands, operands);
  add(mlirOperationStateAddSuccessors, successors);
  add(mlirOperationStateAddAttributes, attributes);
  add(mlirOperationStateAddOwnedRegions, regions);
  return context.adopt(mlirOperationCreate(&state));
}

NodeRef createModule(Context& context, MlirLocation location) {
  context.requireSame(mlirLocationGetContext(location), "location");
  return context.adopt(mlirModuleGetOperation(mlirModuleCreateEmpty(location)), Root::Module);
}

NodeRef clone(Node& op) {
  Context& context = op.context();
  NodeRef copy = context.adopt(mlirOperationClone(op.op()));
  if (!context.suspendedPasses.empty()) {
    native::forEachOutsideDefiner(
        copy->op(), [&](MlirOperation definer) { context.node(definer)->requireEditable(); });
  }
  return copy;
}

NodeRef parseModule(Context& context, const std::string& text) {
  const size_t depth = checkText(text);
  const MlirModule module = mlirModuleCreateParse(context.raw(), stringRef(text));
  if (!module.ptr) throw Failure("Unable to parse module assembly");
  return adoptParsed(context, mlirModuleGetOperation(module), Root::Module, depth);
}

NodeRef parseOperation(Context& context, const std::string& text, const std::string& sourceName) {
  const size_t depth = checkText(text);
  const MlirOperation op =
      mlirOperationCreateParse(context.raw(), stringRef(text), stringRef(sourceName));
  if (!op.ptr) throw Failure("Unable to parse operation assembly");
  return adoptParsed(context, op, Root::Detached, depth);
}

MlirType parseType(Context& context, const std::string& text) {
  checkText(text);
  const MlirType type = mlirTypeParseGet(context.raw(), stringRef(text));
  if (!type.ptr) throw Failure("Unable to parse type");
  return type;
}

MlirAttribute parseAttribute(Context& context, const std::string& text) {
  checkText(text);
  const MlirAttribute attribute = mlirAttributeParseGet(context.raw(), stringRef(text));
  if (!attribute.ptr) throw Failure("Unable to parse attribute");
  return attribute;
}

void verify(Node& op) {
  if (!native::verify(op.op())) throw Failure("Verification failed");
}

}  // namespace safe_mlir::core
