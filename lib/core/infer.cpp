// Sends the helper a sketch of an operation, and reads back the types that it finds.
#include "core/infer.h"

#include <stdexcept>

#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/rehearsal.h"
#include "core/snapshot.h"
#include "core/text.h"
#include "core/unguarded.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "mlir-c/BuiltinAttributes.h"

namespace safe_mlir::core {
namespace {

constexpr size_t kMostRemembered = size_t{1} << 16;
constexpr const char* kFailure = "Failed to infer the operation's results";

// The operation without its results.
NodeRef sketchOf(Context& context, const OperationSpec& spec, native::Inference kind) {
  context.loadDialectOf(spec.name);
  if (!native::canInfer(context.raw(), spec.name, kind)) {
    throw std::invalid_argument("'" + spec.name + "' cannot infer its results: pass 'results='");
  }
  return createOperation(context, spec);
}

struct Finding {
  bool isUnfamiliar = false;  // The helper lacks a dialect, so this process must find out itself.
  bool readsProducers = false;
  Answer answer;
};

Finding ask(Context& context, Task task, MlirOperation sketch) {
  Finding finding;
  Job job{task, {sketch}};
  Verdict verdict = rehearse(context.raw(), job, &finding.answer);
  // A few operations need to see that an operand is a constant.
  if (verdict == Verdict::Refused) {
    native::forEachOutsideDefiner(sketch, [&](MlirOperation op) { job.operations.push_back(op); });
    finding.readsProducers = job.operations.size() > 1;
    if (finding.readsProducers) verdict = rehearse(context.raw(), job, &finding.answer);
  }
  if (verdict == Verdict::Refused) {
    emitDiagnostics(context.raw(), finding.answer);
    throw BadInput(kFailure);
  }
  if (!survived(verdict)) {
    throw BadInput("inferring the results of " + quotedName(sketch) +
                   " from these operands and attributes " + complaint(verdict));
  }
  finding.isUnfamiliar = verdict == Verdict::Unfamiliar;
  return finding;
}

template <class Result>
Result required(std::optional<Result> result) {
  if (!result) throw BadInput(kFailure);
  return std::move(*result);
}

// The operands may have types of unregistered dialects, whatever the context now allows.
template <class Raw>
Raw parseAnswer(Context& context, const std::string& text,
                Raw (*parse)(Context&, const std::string&)) {
  const bool allowed = mlirContextGetAllowUnregisteredDialects(context.raw());
  const llvm::scope_exit restore(
      [&] { mlirContextSetAllowUnregisteredDialects(context.raw(), allowed); });
  mlirContextSetAllowUnregisteredDialects(context.raw(), true);
  return text.empty() ? Raw{} : parse(context, text);
}

// The type of the number or elements that are all that `spec` has. Null for anything else.
MlirType typeOfLoneValue(const OperationSpec& spec) {
  if (!spec.operands.empty() || spec.attributes.size() != 1) return {};
  const MlirAttribute value = spec.attributes.begin()->second;
  const bool isNumeric = mlirAttributeIsAInteger(value) || mlirAttributeIsAFloat(value) ||
                         mlirAttributeIsADenseElements(value);
  return isNumeric ? mlirAttributeGetType(value) : MlirType{};
}

// Equal for operations that have equal results. Those of a constant depend only on the type of its
// value; otherwise each new number would be a new question for the helper.
std::pair<uint64_t, uint64_t> keyOf(const OperationSpec& spec, MlirType ofConstant) {
  llvm::SmallString<256> bytes;
  const auto add = [&](const auto& plain) { bytes += bytesOf(plain); };
  add(std::array{spec.name.size(), spec.operands.size(), spec.successors.size(), spec.regions});
  bytes += spec.name;
  for (const NodeRef& operand : spec.operands) add(mlirValueGetType(operand->value()));
  for (const auto& [name, attribute] : spec.attributes) {
    add(name.size());
    bytes += name;
    add(ofConstant.ptr ? ofConstant.ptr : attribute.ptr);
  }
  const native::Digest digest = native::digestOf(bytes.str());
  return {digest[0], digest[1]};
}

}  // namespace

const std::vector<MlirType>* recallTypes(const Context& context, const OperationSpec& spec) {
  const auto& known = context.inferredTypes;
  const MlirType ofConstant = typeOfLoneValue(spec);
  auto found = known.find(keyOf(spec, ofConstant));
  if (found == known.end() && ofConstant.ptr) found = known.find(keyOf(spec, {}));
  return found == known.end() ? nullptr : &found->second;
}

std::vector<MlirType> inferTypes(Context& context, const OperationSpec& spec) {
  const NodeRef sketch = sketchOf(context, spec, native::Inference::Types);
  const Finding finding = ask(context, Task::InferTypes, sketch->op());
  if (finding.isUnfamiliar) return required(native::unguarded::inferTypes(sketch->op()));
  std::vector<MlirType> types;
  types.reserve(finding.answer.size());
  for (const std::string& text : finding.answer) {
    types.push_back(parseAnswer(context, text, parseType));
  }
  if (context.inferredTypes.size() == kMostRemembered) context.inferredTypes.clear();
  if (!finding.readsProducers) {
    const MlirType ofConstant =
        native::isConstant(sketch->op()) ? typeOfLoneValue(spec) : MlirType{};
    context.inferredTypes[keyOf(spec, ofConstant)] = types;
  }
  return types;
}

std::vector<native::InferredShape> inferShapes(Context& context, const OperationSpec& spec) {
  const NodeRef sketch = sketchOf(context, spec, native::Inference::Shapes);
  const auto [isUnfamiliar, readsProducers, answer] = ask(context, Task::InferShapes, sketch->op());
  if (isUnfamiliar) return required(native::unguarded::inferShapes(sketch->op()));
  std::vector<native::InferredShape> shapes;
  for (size_t i = 0; i < answer.size(); i += 3) {
    native::InferredShape& shape = shapes.emplace_back(
        native::InferredShape{std::nullopt, parseAnswer(context, answer[i + 1], parseType),
                              parseAnswer(context, answer[i + 2], parseAttribute)});
    if (answer[i] == "*") continue;
    shape.sizes.emplace(answer[i].size() / sizeof(int64_t));
    answer[i].copy(reinterpret_cast<char*>(shape.sizes->data()), answer[i].size());
  }
  return shapes;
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
  Answer answer;
  const Verdict verdict = rehearse(op.context().raw(), {Task::FillRegion, {raw}}, &answer);
  if (!survived(verdict)) {
    throw Failure("building the body of " + quotedName(raw) + " for these operands " +
                  complaint(verdict));
  }
  if (verdict == Verdict::Refused) emitDiagnostics(op.context().raw(), answer);
  if (verdict == Verdict::Refused || !native::unguarded::fillRegion(raw)) {
    throw Failure("Unable to build the operation's body");
  }
}

}  // namespace safe_mlir::core
