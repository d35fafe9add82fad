// Creates, clones and parses operations.
#include "core/build.h"

#include <algorithm>
#include <stdexcept>

#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/limits.h"
#include "core/rehearsal.h"
#include "core/scanner.h"
#include "core/text.h"
#include "core/unguarded.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace safe_mlir::core {
namespace {

bool isBytecode(std::string_view text) { return text.starts_with("ML\xefR"); }

// MLIR's reader trusts the offsets in bytecode, so this process never sees the caller's own.
std::string rewrittenBytecode(Context& context, const std::string& bytes, bool asModule) {
  const bool allowed = mlirContextGetAllowUnregisteredDialects(context.raw());
  std::string answer;
  const Verdict verdict =
      rehearse(context.raw(), {Task::ReadBytecode, {}, {bytes}, {allowed, asModule}}, answer);
  if (verdict == Verdict::Passed) return answer;
  throw BadInput("Unable to read the bytecode: " + (survived(verdict)
                                                        ? llvm::StringRef(answer).rtrim().str()
                                                        : "it " + complaint(verdict)));
}

// Runs one of MLIR's parsers, which gives null for bad text. Returns a bound on the text's depth.
template <class Raw, class Parser>
size_t parse(Context& context, const std::string& text, Task task, const char* what, Raw& parsed,
             const Parser& parser) {
  const auto fail = [&](const std::string& reason) {
    throw Failure(std::string("Unable to parse ") + what + reason);
  };
  if (isBytecode(text) && task <= Task::ParseOperation) {
    const std::string checked = rewrittenBytecode(context, text, task == Task::ParseModule);
    parsed = parser(context.raw(), stringRef(checked));
    if (!parsed.ptr) fail("");
    return 0;
  }
  const TextFacts facts = checkText(text);
  const auto isDialect = [&](std::string_view prefix) {
    return mlirContextGetOrLoadDialect(context.raw(), stringRef(prefix)).ptr != nullptr;
  };
  if (facts.isIntricate || std::ranges::any_of(facts.prefixes, isDialect)) {
    const bool allowed = mlirContextGetAllowUnregisteredDialects(context.raw());
    const Verdict verdict = rehearse(context.raw(), {task, {}, {text}, {allowed}});
    if (!survived(verdict)) fail(": it " + complaint(verdict));
  }
  parsed = parser(context.raw(), stringRef(text));
  if (!parsed.ptr) fail("");
  return facts.depth;
}

NodeRef adoptParsed(Context& context, MlirOperation op, Root kind, size_t textDepth) {
  NodeRef root = context.adopt(op, kind);
  // One level for the innermost operation, and one for a module that the parser may have added.
  if (textDepth + 2 > kMaxOperationDepth) requireDepth(native::height(op));
  return root;
}

// The operation without its results, once it is known that MLIR can look at it.
NodeRef sketchForInference(Context& context, const OperationSpec& spec, native::Inference kind) {
  context.loadDialectOf(spec.name);
  if (!native::canInfer(context.raw(), spec.name, kind)) {
    throw std::invalid_argument("'" + spec.name + "' cannot infer its results: pass 'results='");
  }
  NodeRef sketch = createOperation(context, spec);
  const MlirOperation op = sketch->op();
  const bool infersTypes = kind == native::Inference::Types;
  // Otherwise each new number would be a new question for the helper.
  const std::pair<const void*, const void*> constant{
      mlirOperationGetName(op).ptr, infersTypes ? native::typeOfConstant(op).ptr : nullptr};
  if (context.inferredConstants.contains(constant)) return sketch;
  const Verdict verdict =
      rehearse(context.raw(), {infersTypes ? Task::InferTypes : Task::InferShapes, {op}});
  if (!survived(verdict)) {
    throw BadInput("inferring the results of " + quotedName(op) +
                   " from these operands and attributes " + complaint(verdict));
  }
  if (constant.second && verdict == Verdict::Passed) context.inferredConstants.insert(constant);
  return sketch;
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
  const MlirOperation op = mlirOperationCreate(&state);
  // An attribute of the wrong kind has wiped out the default.
  if (!attributes.empty()) native::restoreDefaults(op);
  return context.adopt(op);
}

std::vector<MlirType> inferTypes(Context& context, const OperationSpec& spec) {
  const NodeRef sketch = sketchForInference(context, spec, native::Inference::Types);
  auto types = native::unguarded::inferTypes(sketch->op());
  if (!types) throw BadInput("Failed to infer result types");
  return std::move(*types);
}

std::vector<native::InferredShape> inferShapes(Context& context, const OperationSpec& spec) {
  const NodeRef sketch = sketchForInference(context, spec, native::Inference::Shapes);
  auto shapes = native::unguarded::inferShapes(sketch->op());
  if (!shapes) throw BadInput("Failed to infer result shape type components");
  return std::move(*shapes);
}

void fillRegion(Node& op) {
  op.requireEditable();
  const MlirOperation raw = op.op();
  if (!view(mlirOperationGetName(raw)).starts_with("linalg.") ||
      mlirOperationGetNumRegions(raw) != 1 ||
      mlirRegionGetFirstBlock(mlirOperationGetRegion(raw, 0)).ptr) {
    throw std::invalid_argument("expected a named operation of linalg with an empty region");
  }
  requireDepth(op.depth() + 2);
  if (const Verdict verdict = rehearse(op.context().raw(), {Task::FillRegion, {raw}});
      !survived(verdict)) {
    throw Failure("building the body of " + quotedName(raw) + " for these operands " +
                  complaint(verdict));
  }
  if (!native::unguarded::fillRegion(raw)) throw Failure("Unable to build the operation's body");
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
  MlirModule module{};
  const size_t depth =
      parse(context, text, Task::ParseModule, "module assembly", module, mlirModuleCreateParse);
  return adoptParsed(context, mlirModuleGetOperation(module), Root::Module, depth);
}

NodeRef parseOperation(Context& context, const std::string& text, const std::string& sourceName) {
  MlirOperation op{};
  const size_t depth = parse(context, text, Task::ParseOperation, "operation assembly", op,
                             [&](MlirContext raw, MlirStringRef source) {
                               return mlirOperationCreateParse(raw, source, stringRef(sourceName));
                             });
  return adoptParsed(context, op, Root::Detached, depth);
}

MlirType parseType(Context& context, const std::string& text) {
  MlirType type{};
  parse(context, text, Task::ParseType, "type", type, mlirTypeParseGet);
  return type;
}

MlirAttribute parseAttribute(Context& context, const std::string& text) {
  MlirAttribute attribute{};
  parse(context, text, Task::ParseAttribute, "attribute", attribute, mlirAttributeParseGet);
  return attribute;
}

}  // namespace safe_mlir::core
