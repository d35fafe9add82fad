// Drives lib/core and lib/passes with no Python, and checks their nodes against the IR itself.
//
// An input is a list of four-byte steps: a letter for the action, then three arguments, which
// choose among the handles of the kind that the action needs.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/inspect.h"
#include "core/navigate.h"
#include "core/text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "mlir-c/BuiltinTypes.h"
#include "passes/pass_manager.h"
#include "passes/rewriting.h"

namespace {

using namespace safe_mlir;
using core::Kind;
using core::Node;
using core::NodeRef;

constexpr size_t kMaxHandles = 24;
// Cloning a tree into itself doubles it.
constexpr size_t kMaxClones = 6;
constexpr size_t kMaxCallbackDepth = 3;
constexpr std::array kSources{
    R"("t.outer"() ({ ^a(%x: i32): %0 = "t.def"(%x) : (i32) -> i32  "t.br"(%0)[^b] : (i32) -> ()
                      ^b: "t.end"(%0) : (i32) -> () }) : () -> ())",
    R"(module @a attributes {sym_visibility = "private"} { %0 = "t.def"() : () -> i32 }
       module @b { %0 = "t.def"(%0) : (i32) -> i32 })",
    // Folding moves the constant, merges two blocks, and drops an argument and a block.
    R"(func.func @f(%c: i1, %x: i32) { cf.cond_br %c, ^a(%x : i32), ^b
       ^a(%unused: i32): %0 = arith.constant 0 : i32  %1 = arith.addi %x, %0 : i32
                         "t.use"(%1, %0) : (i32, i32) -> ()  return
       ^b: %2 = arith.constant 1 : i32  "t.use"(%x, %2) : (i32, i32) -> ()  return
       ^dead: return })",
};
constexpr std::array kPipelines{"any(symbol-dce)", "any(cse,canonicalize)", "any(any(cse))"};

[[noreturn]] void reportBrokenInvariant(const char* invariant) {
  std::fprintf(stderr, "ASSERTION FAILED: %s\n", invariant);
  std::abort();
}

void expect(bool holds, const char* invariant) {
  if (!holds) reportBrokenInvariant(invariant);
}

using Chain = llvm::SmallVector<const void*, 32>;

// The object of a live node and the objects above it, as MLIR has them.
Chain ancestry(const Node& node) {
  Chain chain;
  MlirOperation op{};
  MlirBlock block{};
  if (node.kind() == Kind::Value) {
    const MlirValue value = node.value();
    chain.push_back(value.ptr);
    if (mlirValueIsAOpResult(value)) op = mlirOpResultGetOwner(value);
    if (!op.ptr) block = mlirBlockArgumentGetOwner(value);
  } else if (node.kind() == Kind::Region) {
    chain.push_back(node.region().ptr);
    op = native::owner(node.region());
  } else if (node.kind() == Kind::Block) {
    block = node.block();
  } else {
    op = node.op();
  }
  while (op.ptr || block.ptr) {
    if (block.ptr) {
      chain.insert(chain.end(), {block.ptr, mlirBlockGetParentRegion(block).ptr});
      op = mlirBlockGetParentOperation(block);
    }
    chain.push_back(op.ptr);
    block = mlirOperationGetBlock(std::exchange(op, {}));
  }
  return chain;
}

const void* addressOf(const Node& node) {
  if (node.kind() == Kind::Operation) return node.op().ptr;
  if (node.kind() == Kind::Region) return node.region().ptr;
  return node.kind() == Kind::Block ? node.block().ptr : node.value().ptr;
}

// A step that has no handle of the kind that it needs.
struct Skipped {};

class Machine {
 public:
  explicit Machine(std::span<const uint8_t> input) : input_(input) {
    mlirContextSetAllowUnregisteredDialects(context_->raw(), true);
  }

  void run() {
    const core::Capture silence(context_->raw());
    while (input_.size() >= 4) step();
    handles_.clear();
    entries_.clear();
    expect(context_->orphans.size() == 0, "a tree outlived every handle");
    expect(context_->liveOperationCount() == 0, "the live-operation map is not empty");
  }

 private:
  void step() {
    if (input_.size() < 4) return;
    const uint8_t action = (input_[0] + 26 * 4 - 'a') % 26;
    const std::array arguments{input_[1], input_[2], input_[3]};
    input_ = input_.subspan(4);
    const bool runsOtherCode = action >= 't' - 'a' && action <= 'v' - 'a';
    const auto before = runsOtherCode ? Texts{} : texts();
    try {
      perform(static_cast<char>('a' + action), arguments[0], arguments[1], arguments[2]);
    } catch (const Skipped&) {
      return;
    } catch (const std::exception&) {
      expect(runsOtherCode || texts() == before, "a refused call changed the IR");
    }
    for (const NodeRef& handle : handles_) {
      if (handle->alive()) checkParents(*handle);
    }
  }

  void perform(char action, uint8_t a, uint8_t b, uint8_t c) {
    core::Context& context = *context_;
    const MlirLocation location = mlirLocationUnknownGet(context.raw());
    const MlirType type = mlirIntegerTypeGet(context.raw(), 32);
    const auto op = [&](uint8_t choice) { return pick(Kind::Operation, choice); };
    const auto region = [&](uint8_t choice) { return pick(Kind::Region, choice); };
    const auto block = [&](uint8_t choice) { return pick(Kind::Block, choice); };
    const auto value = [&](uint8_t choice) { return pick(Kind::Value, choice); };
    const auto create = [&](const core::OperationSpec& spec) {
      keepWithParts(core::createOperation(context, spec));
    };
    switch (action) {
      case 'a':
        return keepWithParts(core::parseModule(context, kSources[a % kSources.size()]));
      case 'b':
        return create({"t.op", location, {type}, {}, {}, {}, c % 3U});
      case 'c':
        return create({"t.use", location, {type}, {value(a), value(b)}});
      case 'd':
        return create({"t.br", location, {}, {}, {}, {block(a)}});
      case 'e':
        return keep(core::createBlock(*region(a), {}, std::array{core::Argument{type, location}}));
      case 'f':
        return keepWithParts(core::childAt(*(c % 2 ? region(a) : block(a)), b % 3));
      case 'g':
        for (const core::Use& use : core::uses(*value(a))) keep(use.op);
        return;
      case 'h':
        return core::place(*op(a), *block(b), nullptr);
      case 'i':
        return core::moveBeside(*op(a), *op(b), c % 2 ? core::Side::Before : core::Side::After);
      case 'j':
        return core::detach(*op(a));
      case 'k':
        return erase(op(a));
      case 'l':
        return core::appendBlock(*block(a), *region(b));
      case 'm':
        return core::eraseArgument(*block(a), b % 2);
      case 'n':
        return core::setOperand(*op(a), c % 2, *value(b));
      case 'o':
        return core::setSuccessor(*op(a), 0, *block(b));
      case 'p':
        return core::replaceUses(*value(a), *value(b));
      case 'q':
        if (++clones_ <= kMaxClones) keepWithParts(core::clone(*op(a)));
        return;
      case 'r':
        return core::verify(*op(a));
      case 's':
        return keep(context.node(pickOperand(op(a)->op(), b)));
      case 't':
        if (c == 'g') return fold(op(a));
        return passes::runPipeline(op(a), kPipelines[b % kPipelines.size()]);
      case 'u':
        return runCallbackPass(op(a), b, c);
      case 'v':
        return core::walk(op(a), b % 2 ? MlirWalkPreOrder : MlirWalkPostOrder,
                          [&](const NodeRef& visited) {
                            callBack(visited);
                            return MlirWalkResultAdvance;
                          });
      case 'w':
      case 'x':
        if (!handles_.empty()) handles_.erase(handles_.begin() + a % handles_.size());
        return;
      case 'y':
        return enterInMap(op(a));
      default:
        expect(context.liveOperationCount() == validEntries(), "the live count is wrong");
        context.clearLiveOperations();
        expect(validEntries() == 0, "a handle survived the clearing of the map");
    }
  }

  static MlirValue pickOperand(MlirOperation op, uint8_t choice) {
    const intptr_t count = mlirOperationGetNumOperands(op);
    if (count == 0) throw Skipped{};
    return mlirOperationGetOperand(op, choice % count);
  }

  void erase(const NodeRef& op) {
    std::vector<bool> survives;
    survives.reserve(handles_.size());
    for (const NodeRef& handle : handles_) {
      survives.push_back(handle->alive() && !llvm::is_contained(ancestry(*handle), op->op().ptr));
    }
    core::erase(*op);
    for (size_t i = 0; i < handles_.size(); ++i) {
      expect(handles_[i]->alive() == survives[i], "erase killed the wrong handles");
    }
  }

  // Holds every operation under `op` meanwhile, to see that exactly those that went are dead.
  void fold(const NodeRef& op) {
    const auto everything = [&] {
      std::vector<NodeRef> all;
      core::walk(op, MlirWalkPreOrder, [&](const NodeRef& inner) {
        all.push_back(inner);
        return MlirWalkResultAdvance;
      });
      return all;
    };
    const std::vector<NodeRef> before = everything();
    passes::rewriteGreedily(op, nullptr, {});
    const std::vector<NodeRef> after = everything();
    for (const NodeRef& inner : before) {
      expect(inner->alive() == llvm::is_contained(after, inner),
             "folding killed the wrong handles");
      if (inner->alive()) checkParents(*inner);
    }
  }

  void runCallbackPass(const NodeRef& anchor, uint8_t before, uint8_t after) {
    passes::registerPass("callback", [this](const NodeRef& op) {
      callBack(op);
      return true;
    });
    const std::string elements =
        std::string(before % 2 ? "cse," : "") + "callback" + (after % 2 ? ",canonicalize" : "");
    passes::runPipeline(anchor,
                        before % 4 < 2 ? "any(" + elements + ")" : "any(any(" + elements + "))");
  }

  // The next two steps run inside the callback.
  void callBack(const NodeRef& op) {
    keep(op);
    if (callbackDepth_ == kMaxCallbackDepth) return;
    ++callbackDepth_;
    step();
    step();
    --callbackDepth_;
  }

  void enterInMap(const NodeRef& op) {
    if (!op->handle()) entries_.push_back(std::make_unique<core::OperationHandle>(op, nullptr));
    if (entries_.size() > 2) entries_.erase(entries_.begin());
  }

  size_t validEntries() const {
    return llvm::count_if(entries_,
                          [](const auto& entry) { return entry->identity()->handle() == &*entry; });
  }

  // Counts back from the newest handle of that kind, dead or alive.
  NodeRef pick(Kind kind, uint8_t choice) const {
    std::vector<Node*> matching;
    for (const NodeRef& handle : llvm::reverse(handles_)) {
      if (handle->kind() == kind) matching.push_back(handle.get());
    }
    if (matching.empty()) throw Skipped{};
    return matching[choice % 16 % matching.size()];
  }

  void keep(const NodeRef& node) {
    handles_.push_back(node);
    if (handles_.size() > kMaxHandles) handles_.erase(handles_.begin());
  }

  void keepWithParts(const NodeRef& node) {
    keep(node);
    if (node->kind() == Kind::Block) {
      if (mlirBlockGetNumArguments(node->block()) == 0) return;
      return keep(context_->node(mlirBlockGetArgument(node->block(), 0)));
    }
    const MlirOperation op = node->op();
    if (mlirOperationGetNumResults(op) > 0) keep(context_->node(mlirOperationGetResult(op, 0)));
    for (intptr_t i = 0; i < mlirOperationGetNumRegions(op); ++i) {
      const NodeRef region = context_->node(mlirOperationGetRegion(op, i));
      keep(region);
      if (const NodeRef block = core::firstChild(*region)) keepWithParts(block);
    }
  }

  void checkParents(const Node& node) const {
    const Chain chain = ancestry(node);
    size_t level = 0;
    // During a run, a root that is no module has a temporary parent, so MLIR's chain may go on.
    for (const Node* above = &node; above; above = above->parent(), ++level) {
      expect(level < chain.size() && addressOf(*above) == chain[level],
             "a node's parent is not its object's parent");
    }
    expect(level == chain.size() || !context_->suspendedPasses.empty(), "a node lost its parent");
  }

  // Every tree that a handle reaches. Printing reads all that the trees refer to.
  using Texts = std::map<Node*, std::string>;
  Texts texts() const {
    Texts all;
    for (const NodeRef& handle : handles_) {
      if (!handle->alive() || all.contains(&handle->root())) continue;
      all[&handle->root()] = core::print(handle->root().op());
    }
    return all;
  }

  std::span<const uint8_t> input_;
  core::ContextRef context_ = core::Context::create();
  std::vector<NodeRef> handles_;
  std::vector<std::unique_ptr<core::OperationHandle>> entries_;
  size_t clones_ = 0;
  size_t callbackDepth_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Machine({data, size}).run();
  expect(core::Context::liveCount() == 0, "a context outlived every handle");
  return 0;
}
