// Builds pipelines, and keeps handles and IR sound around each run and each callback.
#include "passes/pass_manager.h"

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/limits.h"
#include "core/rehearsal.h"
#include "core/text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir-c/RegisterEverything.h"
#include "passes/callback_pass.h"

namespace safe_mlir::passes {
namespace {

using core::quotedName;
using core::stringRef;

struct Refusal {
  std::string_view pass;
  const char* reason;
};
constexpr const char* kUsesFiles = "reads or writes files";
constexpr const char* kRunsTools = "loads files and runs external tools";
constexpr std::array kRefusals{
    Refusal{"snapshot-op-locations", kUsesFiles},
    Refusal{"transform-preload-library", kUsesFiles},
    Refusal{"gpu-module-to-binary", kRunsTools},
    Refusal{"gpu-lower-to-nvvm-pipeline", kRunsTools},
    Refusal{"gpu-lower-to-xevm-pipeline", kRunsTools},
    Refusal{"sparsifier", kRunsTools},
    Refusal{"transform-interpreter", "runs whatever passes the IR names"},

};

// MLIR's general passes, which take any valid IR. A pipeline with any other is rehearsed.
constexpr std::array<std::string_view, 5> kTrustedPasses{"canonicalize", "cse", "strip-debuginfo",
                                                         "symbol-dce", "symbol-privatize"};

// Never destroyed, because MLIR's registry points into it.
std::map<std::string, Callback, std::less<>>& registeredCallbacks() {
  static auto* const callbacks = [] {
    mlirRegisterAllPasses();
    return new std::map<std::string, Callback, std::less<>>;
  }();
  return *callbacks;
}

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '-' || c == '_' || c == '.'; }

void requireName(std::string_view name, const char* what) {
  if (name.empty() || !std::ranges::all_of(name, isNameCharacter)) {
    throw std::invalid_argument(std::string(what) + " must be letters, digits, '-', '_' and '.'");
  }
}

// What a pipeline's text names, counting its options, which can hold further pipelines.
struct Mentions {
  bool native = false;
  bool callback = false;
  bool untrusted = false;
};

Mentions scan(llvm::StringRef text) {
  Mentions mentions;
  while (!(text = text.drop_until(isNameCharacter)).empty()) {
    const std::string_view word = text.take_while(isNameCharacter);
    text = text.drop_front(word.size());
    if (const auto* refusal = std::ranges::find(kRefusals, word, &Refusal::pass);
        refusal != kRefusals.end()) {
      throw std::invalid_argument("'" + std::string(word) + "' is not available: it " +
                                  refusal->reason);
    }
    if (registeredCallbacks().contains(word)) {
      mentions.callback = true;
    } else if (safeMlirIsRegisteredPass(stringRef(word)) ||
               safeMlirIsRegisteredPipeline(stringRef(word))) {
      mentions.native = true;
      mentions.untrusted |= !llvm::is_contained(kTrustedPasses, word);
    }
  }
  return mentions;
}

void addElements(MlirPassManager manager, const std::string& elements) {
  std::string error;
  if (mlirLogicalResultIsFailure(
          mlirOpPassManagerAddPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                       stringRef(elements), core::appendTo, &error))) {
    throw std::invalid_argument("invalid pass pipeline: " + error);
  }
}

// One of MLIR's passes may destroy any value under `op`, without asking who uses it.
void requireNoOutsideUsers(const core::Node& op, bool mayBeDestroyed) {
  MlirOperation user = native::findOutsideUser(op.op(), native::OwnResults::Ignore);
  if (!user.ptr && mayBeDestroyed) {
    user = native::findOutsideUser(op.op(), native::OwnResults::Count, [&](MlirOperation other) {
      return native::root(other).ptr != native::root(op.op()).ptr;
    });
  }
  if (user.ptr) {
    throw core::Failure("passes cannot run on " + quotedName(op.op()) + " while " +
                        quotedName(user) + " uses part of it from outside");
  }
}

}  // namespace

// One call of run(), as the callbacks see it.
class PassManager::Run {
 public:
  Run(PassManager& manager, core::NodeRef anchor)
      : manager_(manager), anchor_(std::move(anchor)), outer_(std::exchange(current, this)) {
    manager_.running_ = true;
    if (manager_.hasCallbacks_) singleThreaded_.emplace(*manager_.context_);
  }
  Run(const Run&) = delete;
  ~Run() {
    killHandles();
    manager_.context_->orphans.reconsider();
    manager_.running_ = false;
    current = outer_;
  }

  void execute() {
    const native::TemporaryParent parent(anchor_->op());
    mlirPassManagerEnableVerifier(manager_.raw_, manager_.hasNativePasses_);
    const MlirLogicalResult result = mlirPassManagerRunOnOp(manager_.raw_, anchor_->op());
    if (error_) std::rethrow_exception(error_);
    if (mlirLogicalResultIsFailure(result)) {
      throw core::Failure("Failure while executing pass pipeline");
    }
  }

  // Callbacks are left out: what they do beyond the IR would happen twice.
  void rehearse() {
    skipsCallbacks_ = true;
    execute();
  }

  // The SafeMlirPassBody of every callback. No exception may cross MLIR's frames.
  static bool body(MlirOperation op, void* callback) {
    Run* run = current;
    if (!run || !run->singleThreaded_ || run->error_) return false;
    if (run->skipsCallbacks_) return true;
    try {
      // A copy, since a callback can replace its own registration.
      return run->call(op, Callback(*static_cast<Callback*>(callback)));
    } catch (const std::exception&) {
      run->error_ = std::current_exception();
      return false;
    }
  }

 private:
  void killHandles() {
    anchor_->killContents({"a pass run on", mlirOperationGetName(anchor_->op())});
  }

  bool call(MlirOperation raw, Callback callback) {
    const bool native = manager_.hasNativePasses_;
    if (native) killHandles();
    core::Context& context = *manager_.context_;
    const core::SuspendedPass pass{context.node(raw), native ? &anchor_->root() : anchor_.get(),
                                   std::this_thread::get_id()};
    context.suspendedPasses.push_back(&pass);
    const llvm::scope_exit resume([&] { std::erase(context.suspendedPasses, &pass); });
    // Releasing the callback can run its owner's code too, so that comes before the checks.
    if (!std::exchange(callback, nullptr)(pass.op)) return false;
    if (native) requireNoOutsideUsers(*pass.op, pass.op != anchor_);
    return !(native || manager_.verifies_) || native::verify(raw);
  }

  static thread_local inline Run* current = nullptr;

  PassManager& manager_;
  core::NodeRef anchor_;
  Run* outer_;
  std::optional<core::Context::SingleThreaded> singleThreaded_;
  std::exception_ptr error_;
  bool skipsCallbacks_ = false;
};

void registerPass(const std::string& name, Callback callback) {
  requireName(name, "a pass's name");
  auto& callbacks = registeredCallbacks();
  if (!callbacks.contains(name)) {
    if (safeMlirIsRegisteredPass(stringRef(name)) ||
        safeMlirIsRegisteredPipeline(stringRef(name))) {
      throw std::invalid_argument("'" + name + "' is the name of one of MLIR's own passes");
    }
    safeMlirRegisterCallbackPass(stringRef(name), PassManager::Run::body, &callbacks[name]);
  }
  callbacks[name].swap(callback);
}

PassManager::PassManager(core::ContextRef context, const std::string& anchor)
    : context_(std::move(context)), anchor_(anchor) {
  requireName(anchor, "the name of a pipeline's anchor operation");
  raw_ = mlirPassManagerCreateOnOperation(context_->raw(), stringRef(anchor));
}

PassManager::~PassManager() { mlirPassManagerDestroy(raw_); }

std::unique_ptr<PassManager> PassManager::parse(core::ContextRef context,
                                                const std::string& pipeline) {
  auto [anchor, elements] = llvm::StringRef(pipeline).trim().split('(');
  if (!elements.consume_back(")")) {
    throw std::invalid_argument(
        "expected pass pipeline to be wrapped with the anchor operation type, "
        "e.g. 'builtin.module(...)'");
  }
  auto manager = std::make_unique<PassManager>(std::move(context), anchor.rtrim().str());
  manager->add(elements.str());
  return manager;
}

std::string PassManager::text() const {
  return core::printed(mlirPrintPassPipeline, mlirPassManagerGetAsOpPassManager(raw_));
}

void PassManager::requireIdle() const {
  if (running_) throw std::runtime_error("the PassManager is running");
}

void PassManager::add(const std::string& elements) {
  requireIdle();
  if (std::ranges::count(elements, '(') > static_cast<ptrdiff_t>(core::kMaxTextDepth)) {
    throw std::invalid_argument("a pipeline may hold " + std::to_string(core::kMaxTextDepth) +
                                " nested pipelines at most");
  }
  const Mentions mentions = scan(elements);
  // MLIR keeps the elements that came before a bad one, so try them elsewhere first.
  const auto tryOut = [&] { addElements(PassManager(context_, anchor_).raw_, elements); };
  if (mentions.untrusted && !core::survivesRehearsal(context_->raw(), tryOut)) {
    throw std::invalid_argument(
        "invalid pass pipeline: building it crashes MLIR; is each part nested under the operation "
        "that it is for?");
  }
  tryOut();
  addElements(raw_, elements);
  hasNativePasses_ |= mentions.native;
  needsRehearsal_ |= mentions.untrusted;
  hasCallbacks_ |= mentions.callback;
}

void PassManager::add(const PassInfo& info, Callback callback) {
  requireIdle();
  if (!info.opName.empty() && anchor_ != "any" && info.opName != anchor_) {
    throw std::invalid_argument("a pass for '" + info.opName +
                                "' cannot be added to a PassManager for '" + anchor_ + "'");
  }
  mlirPassManagerAddOwnedPass(
      raw_, safeMlirCreateCallbackPass(stringRef(info.name), stringRef(info.argument),
                                       stringRef(info.description), stringRef(info.opName),
                                       Run::body, &callbacks_.emplace_back(std::move(callback))));
  hasCallbacks_ = true;
}

void PassManager::requireFit(core::Node& anchor) const {
  anchor.requireEditable();
  context_->requireSame(anchor.context().raw(), "operation");
  for (const core::SuspendedPass* pass : context_->suspendedPasses) {
    if (&pass->op->root() != &anchor.root()) continue;
    // Runs in one tree must end in the reverse of the order that they began in.
    if (pass->thread != std::this_thread::get_id()) {
      throw std::runtime_error("another thread is running a pass on this tree of operations");
    }
    if (pass->op != &anchor && anchor.contains(*pass->op)) anchor.requireMovable();
  }
  if (context_->suspendedPasses.size() >= core::kMaxNestedPassRuns) {
    throw std::runtime_error("too many pass runs are in progress in this Context");
  }
  const MlirOperation op = anchor.op();
  if (anchor_ != "any" && anchor_ != core::view(mlirOperationGetName(op))) {
    throw core::Failure("can't run '" + anchor_ + "' pass manager on " + quotedName(op) + " op");
  }
  if (!native::isIsolatedFromAbove(op)) {
    throw core::Failure("passes cannot run on " + quotedName(op) +
                        ": it is not a registered operation that is isolated from above");
  }
  if (hasNativePasses_ || verifies_) core::verify(anchor);
  if (hasNativePasses_) requireNoOutsideUsers(anchor, false);
}

void PassManager::run(const core::NodeRef& anchor) {
  requireIdle();
  requireFit(*anchor);
  const auto rehearse = [&] { Run(*this, anchor).rehearse(); };
  if (needsRehearsal_ && !core::survivesRehearsal(context_->raw(), rehearse)) {
    throw core::Failure("the pass pipeline crashes MLIR on this IR, so it was not run");
  }
  Run(*this, anchor).execute();
}

void runPipeline(const core::NodeRef& anchor, const std::string& pipeline) {
  PassManager::parse(&anchor->context(), pipeline)->run(anchor);
}

}  // namespace safe_mlir::passes
