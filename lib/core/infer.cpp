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

// Equal for operations that have equal results.
std::pair<uint64_t, uint64_t> keyOf(MlirOperation sketch) {
  // Otherwise each new number would be a new question for the helper.
  if (const MlirType type = native::typeOfConstant(sketch); type.ptr) {
    return {reinterpret_cast<uintptr_t>(mlirOperationGetName(sketch).ptr),
            reinterpret_cast<uintptr_t>(type.ptr)};
  }
  const native::Digest digest = native::Snapshot({&sketch, 1}, native::Reach::Alone).digest();
  return {digest[0], digest[1]};
}

}  // namespace

std::vector<MlirType> inferTypes(Context& context, const OperationSpec& spec) {
  const NodeRef sketch = sketchOf(context, spec, native::Inference::Types);
  const auto key = keyOf(sketch->op());
  auto& known = context.inferredTypes;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const Finding finding = ask(context, Task::InferTypes, sketch->op());
  if (finding.isUnfamiliar) return required(native::unguarded::inferTypes(sketch->op()));
  std::vector<MlirType> types;
  types.reserve(finding.answer.size());
  for (const std::string& text : finding.answer)
    types.push_back(parseAnswer(context, text, parseType));
  if (known.size() == kMostRemembered) known.clear();
  if (!finding.readsProducers) known[key] = types;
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
