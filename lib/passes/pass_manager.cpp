// Builds pipelines, and keeps handles and IR sound around each run and each callback.
#include "passes/pass_manager.h"

#include <algorithm>
#include <array>
#include <exception>
#include <optional>
#include <stdexcept>
#include <utility>

#include "core/diagnostics.h"
#include "core/inspect.h"
#include "core/limits.h"
#include "core/rehearsal.h"
#include "core/text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringRef.h"

namespace safe_mlir::passes {
namespace {

using core::quotedName;
using core::stringRef;

void addElements(MlirPassManager manager, const std::string& elements) {
  std::string error;
  if (mlirLogicalResultIsFailure(
          mlirOpPassManagerAddPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                       stringRef(elements), core::appendTo, &error))) {
    throw std::invalid_argument("invalid pass pipeline: " + error);
  }
}

// MLIR's frames lie above this, so it cannot throw.
bool printsCustomForm(MlirOperation op) try {
  return core::hasCustomForm(op);
} catch (const std::exception&) {
  return false;
}

}  // namespace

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

// One call of run(), as the callbacks see it.
class PassManager::Run {
 public:
  Run(PassManager& manager, core::NodeRef anchor)
      : manager_(manager), anchor_(std::move(anchor)), outer_(std::exchange(current, this)) {
    manager_.running_ = true;
    if (manager_.hasCallbacks_ || manager_.prints_) singleThreaded_.emplace(*manager_.context_);
  }
  Run(const Run&) = delete;
  ~Run() {
    killHandles();
    manager_.context_->orphans.reconsider();
    manager_.running_ = false;
    ++manager_.context_->revision;
    current = outer_;
  }

  void execute() {
    const native::TemporaryParent parent(anchor_->op());
    mlirPassManagerEnableVerifier(manager_.raw_, manager_.mentions_.native);
    const MlirLogicalResult result = mlirPassManagerRunOnOp(manager_.raw_, anchor_->op());
    if (error_) std::rethrow_exception(error_);
    if (mlirLogicalResultIsFailure(result)) {
      throw core::Failure("Failure while executing pass pipeline");
    }
  }

  // The SafeMlirPassGate. The rehearsal of the pipeline had no callbacks, so once one has changed
  // the IR, each of MLIR's passes is tried again on what it is about to get.
  static bool gate(MlirStringRef pass, MlirOperation op, void* /*data*/) {
    Run& run = *current;
    if (!run.edited_) return true;
    try {
      const std::string text(core::view(pass));
      const Mentions mentions = scan(text);
      if (mentions.interpreter) admitScript(run.anchor_, op);
      run.manager_.requireSurvivable(op, "any", std::array{text}, mentions, "was stopped");
      return true;
    } catch (const std::exception&) {
      run.error_ = std::current_exception();
      return false;
    }
  }

  // The SafeMlirPassBody of every callback. No exception may cross MLIR's frames.
  static bool body(MlirOperation op, void* callback) {
    Run* run = current;
    if (!run || !run->singleThreaded_ || run->error_) return false;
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
    const bool native = manager_.mentions_.native;
    if (native) killHandles();
    core::Context& context = *manager_.context_;
    const core::SuspendedPass pass{context.node(raw), native ? &anchor_->root() : anchor_.get(),
                                   std::this_thread::get_id()};
    context.suspendedPasses.push_back(&pass);
    const llvm::scope_exit resume([&] { std::erase(context.suspendedPasses, &pass); });
    const uint64_t revision = ++context.revision;
    // Releasing the callback can run its owner's code too, so that comes before the checks.
    if (!std::exchange(callback, nullptr)(pass.op)) return false;
    edited_ |= context.revision != revision;
    if (native) requireNoOutsideUsers(*pass.op, pass.op != anchor_);
    return !(native || manager_.verifies_) || core::isValid(raw);
  }

  static thread_local inline Run* current = nullptr;

  PassManager& manager_;
  core::NodeRef anchor_;
  Run* outer_;
  std::optional<core::Context::SingleThreaded> singleThreaded_;
  std::exception_ptr error_;
  bool edited_ = false;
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
  const core::Job job{core::Task::BuildPipeline, {}, {anchor_, mentions.names, elements}};
  if (mentions.specialised && !core::survived(core::rehearse(context_->raw(), job))) {
    throw std::invalid_argument(
        "invalid pass pipeline: building it crashes MLIR; is each part nested under the operation "
        "that it is for?");
  }
  addElements(PassManager(context_, anchor_).raw_, elements);
  addElements(raw_, elements);
  elements_.push_back(elements);
  mentions_.add(mentions);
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

void PassManager::enableIrPrinting(const SafeMlirIrPrinting& options) {
  requireIdle();
  // MLIR aborts on the whole module's being printed, unless threading is off at this moment.
  const core::Context::SingleThreaded alone(*context_);
  safeMlirEnableIrPrinting(raw_, options, printsCustomForm);
  prints_ = true;
}

void PassManager::requireSurvivable(MlirOperation op, std::string_view anchor,
                                    std::span<const std::string> elements, const Mentions& mentions,
                                    const char* consequence) const {
  if (!mentions.native || (!mentions.specialised && native::runsNoDialectCode(op))) return;
  requireSuitable(mentions, op);
  core::Job job{core::Task::RunPipeline, {op}, {anchor, mentions.names}, {}, mentions.specialised};
  job.texts.insert(job.texts.end(), elements.begin(), elements.end());
  if (const core::Verdict verdict = core::rehearse(context_->raw(), job); !survived(verdict)) {
    throw core::Failure("on this IR the pass pipeline " + core::complaint(verdict) + ", so it " +
                        consequence);
  }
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
  if (mentions_.interpreter && anchor.parent()) {
    throw core::Failure(
        "a transform can reach the whole tree, so transform-interpreter runs only "
        "on a root; use transform.interpreter.apply_named_sequence");
  }
  if (mentions_.native || verifies_) core::verify(anchor);
  if (mentions_.native) requireNoOutsideUsers(anchor, false);
}

void PassManager::run(const core::NodeRef& anchor) {
  requireIdle();
  requireFit(*anchor);
  if (mentions_.interpreter) admitScript(anchor, anchor->op());
  requireSurvivable(anchor->op(), anchor_, elements_, mentions_, "was not run");
  if (hasCallbacks_ && mentions_.native && !std::exchange(hasGate_, true)) {
    safeMlirAddPassGate(raw_, Run::gate, nullptr);
  }
  Run(*this, anchor).execute();
}

void runPipeline(const core::NodeRef& anchor, const std::string& pipeline) {
  PassManager::parse(&anchor->context(), pipeline)->run(anchor);
}

}  // namespace safe_mlir::passes
