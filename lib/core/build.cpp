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
#include "llvm/ADT/SmallVector.h"

namespace safe_mlir::core {
namespace {

bool isBytecode(std::string_view text) { return text.starts_with("ML\xefR"); }

bool usesDialects(Context& context, const TextFacts& facts) {
  // All are loaded, so that the helper learns if one is an extension's.
  return std::ranges::count_if(facts.prefixes, [&](std::string_view prefix) {
           return mlirContextGetOrLoadDialect(context.raw(), stringRef(prefix)).ptr != nullptr;
         }) > 0;
}

// MLIR's reader trusts the offsets in bytecode, so this process never sees the caller's own.
std::string rewrittenBytecode(Context& context, const Job& job) {
  Answer answer;
  const Verdict verdict = rehearse(context.raw(), job, &answer);
  if (verdict == Verdict::Passed) return answer.front();
  if (verdict == Verdict::Refused) emitDiagnostics(context.raw(), answer);
  throw BadInput("Unable to read the bytecode" +
                 (survived(verdict) ? std::string() : ": it " + complaint(verdict)));
}

// Runs one of MLIR's parsers, which gives null for bad text. Returns a bound on the text's depth.
template <class Raw, class Parser>
size_t parse(Context& context, const std::string& text, Task task, const char* what, Raw& parsed,
             const Parser& parser, std::string_view sourceName = {}) {
  const auto fail = [&](const std::string& reason) {
    throw Failure(std::string("Unable to parse ") + what + reason);
  };
  Job job{task,
          {},
          {text, sourceName},
          {mlirContextGetAllowUnregisteredDialects(context.raw()), task == Task::ParseModule}};
  if (isBytecode(text) && task <= Task::ParseOperation) {
    job.task = Task::ReadBytecode;
    parsed = parser(context.raw(), stringRef(rewrittenBytecode(context, job)));
    if (!parsed.ptr) fail("");
    return 0;
  }
  const TextFacts facts = checkText(text);
  if (usesDialects(context, facts) || facts.isIntricate) {
    Answer answer;
    const Verdict verdict = rehearse(context.raw(), job, &answer);
    if (!survived(verdict)) fail(": it " + complaint(verdict));
    if (verdict == Verdict::Refused) {
      emitDiagnostics(context.raw(), answer);
      fail("");
    }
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
  const size_t depth = parse(
      context, text, Task::ParseOperation, "operation assembly", op,
      [&](MlirContext raw, MlirStringRef source) {
        return mlirOperationCreateParse(raw, source, stringRef(sourceName));
      },
      sourceName);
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
