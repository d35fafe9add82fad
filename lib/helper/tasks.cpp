// Finds a context like the program's, rebuilds the IR in it, and does the task.
#include "helper/tasks.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <list>
#include <span>

#include "core/diagnostics.h"
#include "core/limits.h"
#include "core/snapshot.h"
#include "core/text.h"
#include "core/unguarded.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir-c/RegisterEverything.h"
#include "passes/callback_pass.h"

namespace safe_mlir::helper {
namespace {

using core::Answer;
using core::Settings;
using core::stringRef;
using core::Task;
using core::Verdict;
using Texts = std::span<const std::string>;
namespace unguarded = native::unguarded;

constexpr size_t kMaxContexts = 12;
// A context never frees an attribute, so it is dropped once it has been sent this much.
constexpr size_t kMaxContextBytes = size_t{16} << 20;

MlirDialectRegistry allDialects() {
  static const MlirDialectRegistry registry = [] {
    const MlirDialectRegistry all = mlirDialectRegistryCreate();
    mlirRegisterAllDialects(all);
    return all;
  }();
  return registry;
}

// Contexts are kept, because loading a dialect takes longer than most tasks.
struct KeptContext {
  explicit KeptContext(const std::string& wanted) : dialects(wanted) {
    for (const llvm::StringRef name : llvm::split(wanted, ' ')) {
      lacksDialects |= !mlirContextGetOrLoadDialect(raw, stringRef(name)).ptr;
    }
  }
  KeptContext(const KeptContext&) = delete;
  ~KeptContext() { mlirContextDestroy(raw); }

  MlirContext raw = mlirContextCreateWithRegistry(allDialects(), false);
  std::string dialects;  // Those of the program's contexts that it stands for.
  size_t bytes = 0;
  bool lacksDialects = false;
};

template <class Raw>
std::string textOf(Raw raw, void (*print)(Raw, MlirStringCallback, void*)) {
  return raw.ptr ? core::printed(print, raw) : "";
}

// The program reads only bytecode that MLIR has just written, of IR that is valid and not too big.
bool rewriteBytecode(MlirOperation op, Answer& answer) {
  if (native::height(op) > core::kMaxOperationDepth || !native::hasBoundedElements(op)) {
    mlirEmitError(mlirLocationUnknownGet(mlirOperationGetContext(op)), "it nests past the limits");
    return false;
  }
  if (!native::checkStructure(op)) return false;
  unguarded::print(op, {.generic = true});
  answer = {unguarded::writeBytecode(op, std::nullopt).value_or("")};
  return true;
}

bool read(MlirContext context, Task task, const Settings& settings, Texts texts, Answer& answer) {
  mlirContextSetAllowUnregisteredDialects(context, settings[0]);
  const MlirStringRef text = stringRef(texts[0]);
  if (task == Task::ParseType)
    return !textOf(mlirTypeParseGet(context, text), mlirTypePrint).empty();
  if (task == Task::ParseAttribute) {
    return !textOf(mlirAttributeParseGet(context, text), mlirAttributePrint).empty();
  }
  const MlirOperation op = settings[1]
                               ? mlirModuleGetOperation(mlirModuleCreateParse(context, text))
                               : mlirOperationCreateParse(context, text, stringRef(texts[1]));
  if (!op.ptr) return false;
  const llvm::scope_exit destroy([&] { mlirOperationDestroy(op); });
  return task != Task::ReadBytecode || rewriteBytecode(op, answer);
}

bool inferTypes(MlirOperation op, Answer& answer) {
  const auto types = unguarded::inferTypes(op);
  if (!types) return false;
  for (const MlirType type : *types) answer.push_back(textOf(type, mlirTypePrint));
  return true;
}

bool inferShapes(MlirOperation op, Answer& answer) {
  const auto shapes = unguarded::inferShapes(op);
  if (!shapes) return false;
  for (const auto& [sizes, element, attribute] : *shapes) {
    std::string& bytes = answer.emplace_back(sizes ? "" : "*");
    for (const int64_t size : sizes.value_or(std::vector<int64_t>{})) bytes += core::bytesOf(size);
    answer.push_back(textOf(element, mlirTypePrint));
    answer.push_back(textOf(attribute, mlirAttributePrint));
  }
  return true;
}

void describe(const core::Diagnostic& diagnostic, Answer& answer) {
  answer.emplace_back(1, static_cast<char>(diagnostic.severity));
  answer.push_back(textOf(diagnostic.location, mlirLocationPrint));
  answer.push_back(diagnostic.message);
  for (const core::Diagnostic& note : diagnostic.notes) describe(note, answer);
}

// The program goes on using its handle to `op`, so work that destroys it counts as a crash.
bool keeping(MlirOperation op, llvm::function_ref<bool()> work) {
  const native::TemporaryParent parent(op);
  const MlirOperation top = native::root(op);
  const MlirIdentifier name = mlirOperationGetName(op);
  const bool succeeded = work();
  bool kept = op.ptr == top.ptr;
  native::forEachPart(top, [&](const void* part) { kept |= part == op.ptr; });
  if (!kept || !mlirIdentifierEqual(name, mlirOperationGetName(op))) std::abort();
  return succeeded;
}

// `anchor` is null if the pipeline is only to be built.
bool runPipeline(MlirContext context, Texts texts, MlirOperation anchor) {
  [[maybe_unused]] static const bool registered = (mlirRegisterAllPasses(), true);
  // The program's own passes do nothing here.
  for (const llvm::StringRef name : llvm::split(texts[1], ' ')) {
    if (name.empty() || safeMlirIsRegisteredPass(stringRef(name)) ||
        safeMlirIsRegisteredPipeline(stringRef(name))) {
      continue;
    }
    safeMlirRegisterCallbackPass(stringRef(name), [](MlirOperation, void*) { return true; }, {});
  }
  const MlirPassManager manager = mlirPassManagerCreateOnOperation(context, stringRef(texts[0]));
  const llvm::scope_exit destroy([&] { mlirPassManagerDestroy(manager); });
  for (const std::string& elements : texts.subspan(2)) {
    std::string error;
    if (mlirLogicalResultIsFailure(
            mlirOpPassManagerAddPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                         stringRef(elements), core::appendTo, &error))) {
      return false;
    }
  }
  if (!anchor.ptr) return true;
  return keeping(
      anchor, [&] { return mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, anchor)); });
}

bool workOn(const std::vector<MlirOperation>& ops, Task task, const Settings& settings, Texts texts,
            Answer& answer) {
  const MlirOperation op = ops.front();
  switch (task) {
    case Task::WriteBytecode:
      return unguarded::writeBytecode(op, settings[0] ? std::optional(settings[1]) : std::nullopt)
          .has_value();
    case Task::Verify:
      return unguarded::verify(op);
    case Task::Print:
      return !unguarded::print(op, {.localScope = true}).empty();
    case Task::InferTypes:
      return inferTypes(op, answer);
    case Task::InferShapes:
      return inferShapes(op, answer);
    case Task::FillRegion:
      return unguarded::fillRegion(op);
    case Task::RunPipeline:
      return runPipeline(mlirOperationGetContext(op), texts, op);
    case Task::Rewrite:
      return keeping(op, [&] {
        const MlirOperation pdl = ops.size() > 1 ? ops[1] : MlirOperation{};
        unguarded::rewrite(op, pdl, std::bit_cast<native::RewriteOptions>(settings), [](auto) {});
        return true;
      });
    case Task::Transform:
      return keeping(op, [&] {
        return unguarded::transform(op, ops[1], ops[2], {settings[0] != 0, settings[1] != 0});
      });
    default:
      return unguarded::mergeSymbols(op, ops[1]);
  }
}

Verdict attempt(MlirContext context, const core::Request& request,
                const std::vector<std::string>& parts, Answer& answer) {
  core::Capture capture(context);
  const auto conclude = [&](bool succeeded) {
    const std::vector<core::Diagnostic> diagnostics = capture.take();
    // The program hears a verifier's warnings only if it runs the verifier itself.
    const bool warns = request.task == Task::Verify && !diagnostics.empty();
    if (succeeded) return warns ? Verdict::Unfamiliar : Verdict::Passed;
    for (const core::Diagnostic& diagnostic : diagnostics) describe(diagnostic, answer);
    return Verdict::Refused;
  };
  answer.clear();
  const Texts texts = std::span(parts).subspan(core::kFirstText);
  if (request.task <= Task::ReadBytecode) {
    return conclude(read(context, request.task, request.settings, texts, answer));
  }
  if (request.task == Task::BuildPipeline) return conclude(runPipeline(context, texts, {}));
  mlirContextSetAllowUnregisteredDialects(context, true);
  const native::RebuiltSnapshot ir(context, parts[1], parts[2]);
  if (ir.targets().empty()) return Verdict::Unreadable;
  capture.take();  // Rebuilding complains of missing properties, and so will the verifier.
  return conclude(workOn(ir.targets(), request.task, request.settings, texts, answer));
}

}  // namespace

Verdict perform(const core::Request& request, const std::vector<std::string>& parts,
                Answer& answer) {
  static std::list<KeptContext> contexts;  // The most recently used is first.
  const auto found = std::ranges::find(contexts, parts[0], &KeptContext::dialects);
  Verdict verdict = Verdict::Unreadable;
  bool lacksDialects = false;
  const auto attemptInFirst = [&] {
    KeptContext& context = contexts.front();
    lacksDialects = context.lacksDialects;
    const intptr_t loaded = mlirContextGetNumLoadedDialects(context.raw);
    verdict = attempt(context.raw, request, parts, answer);
    if (mlirContextGetNumLoadedDialects(context.raw) != loaded) {
      context.dialects = native::loadedDialects(context.raw);
    }
    for (const std::string& part : parts) context.bytes += part.size();
    if (context.bytes > kMaxContextBytes) contexts.pop_front();
  };
  if (found != contexts.end()) {
    contexts.splice(contexts.begin(), contexts, found);
    attemptInFirst();
  }
  // An earlier request may have given the name of an LLVM struct to another type.
  if (verdict == Verdict::Unreadable ||
      (verdict == Verdict::Refused && request.task <= Task::ReadBytecode)) {
    contexts.emplace_front(parts[0]);
    attemptInFirst();
  }
  while (contexts.size() > kMaxContexts) contexts.pop_back();
  const bool isUnsure = lacksDialects || request.isExtended;
  const bool stands = verdict == Verdict::Passed && request.task != Task::Verify;
  return isUnsure && !stands ? Verdict::Unfamiliar : verdict;
}

}  // namespace safe_mlir::helper
