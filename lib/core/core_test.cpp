// The ownership rules, the scanner and rehearsals, against real MLIR and without Python.
#include <gtest/gtest.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/edit.h"
#include "core/helper_process.h"
#include "core/infer.h"
#include "core/inspect.h"
#include "core/limits.h"
#include "core/navigate.h"
#include "core/scanner.h"
#include "core/symbols.h"
#include "core/text.h"
#include "mlir-c/BuiltinAttributes.h"

namespace safe_mlir::core {
namespace {

constexpr const char* kThree = R"(
  %0 = "t.a"() : () -> i32
  "t.b"(%0) ({ "t.inner"() : () -> () }) : (i32) -> ()
  "t.c"() : () -> ())";

// The message of the `Expected` that `call` throws.
template <class Expected, class Call>
std::string messageOf(const Call& call) {
  try {
    call();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string nameOf(const NodeRef& op) { return std::string(view(mlirOperationGetName(op->op()))); }
NodeRef opIn(const NodeRef& parent, intptr_t index) { return childAt(*bodyOf(*parent), index); }
NodeRef resultOf(const NodeRef& op) {
  return op->context().node(mlirOperationGetResult(op->op(), 0));
}

class Core : public testing::Test {
 protected:
  Core() { mlirContextSetAllowUnregisteredDialects(context_->raw(), true); }

  NodeRef parse(const std::string& text) { return parseModule(*context_, text); }
  OperationSpec spec(const char* name) { return {name, mlirLocationUnknownGet(context_->raw())}; }

  // A detached operation with one result.
  NodeRef create(const char* name, std::vector<NodeRef> operands = {}) {
    OperationSpec wanted = spec(name);
    wanted.results = {parseType(*context_, "i32")};
    wanted.operands = std::move(operands);
    return createOperation(*context_, wanted);
  }

  ContextRef context_ = Context::create();
};

TEST_F(Core, AHandleKeepsItsTreeAndItsContext) {
  const size_t contexts = Context::liveCount();
  NodeRef inner = opIn(opIn(parse(kThree), 1), 0);
  context_.reset();
  EXPECT_EQ(nameOf(inner), "t.inner");
  EXPECT_TRUE(inner->root().isModule());
  EXPECT_EQ(Context::liveCount(), contexts);
  inner.reset();
  EXPECT_EQ(Context::liveCount(), contexts - 1);
}

TEST_F(Core, EraseKillsWhatIsInsideAndSaysWhy) {
  const NodeRef module = parse(kThree), erased = opIn(module, 1), inner = opIn(erased, 0);
  const NodeRef sibling = opIn(module, 2);
  erase(*erased);
  EXPECT_EQ(messageOf<std::runtime_error>([&] { inner->op(); }),
            "the operation has been invalidated: it was destroyed by erase() of 't.b'");
  EXPECT_EQ(opIn(module, 1), sibling);
}

TEST_F(Core, ARefusedEditChangesNothing) {
  const NodeRef module = parse(kThree), outer = opIn(module, 1);
  const std::string before = print(module->op());
  EXPECT_EQ(messageOf<std::invalid_argument>([&] { erase(*opIn(module, 0)); }),
            "'t.a' cannot be erased: it is still used by 't.b'");
  EXPECT_EQ(messageOf<std::invalid_argument>([&] { erase(*module); }),
            "a Module's own operation cannot be erased");
  EXPECT_EQ(messageOf<std::invalid_argument>([&] { place(*outer, *bodyOf(*outer), nullptr); }),
            "an operation or block cannot be put inside itself");
  const NodeRef foreign = parseModule(*Context::create(), "module {}");
  EXPECT_THROW(place(*outer, *bodyOf(*foreign), nullptr), std::invalid_argument);
  EXPECT_THROW(setOperand(*outer, 1, *resultOf(opIn(module, 0))), std::out_of_range);
  EXPECT_EQ(print(module->op()), before);
}

TEST_F(Core, HandlesFollowAMoveToAnotherTree) {
  const NodeRef target = parse("module {}"), inner = opIn(opIn(parse(kThree), 1), 0);
  place(*inner->parentOperation(), *bodyOf(*target), nullptr);
  EXPECT_EQ(&inner->root(), target.get());
  // The first module has no handle now, but the moved operation uses one of its values.
  EXPECT_EQ(context_->orphans.size(), 1U);
  erase(*opIn(target, 0));
  EXPECT_EQ(context_->orphans.size(), 0U);
}

TEST_F(Core, TreesThatOnlyUseEachOtherGoTogether) {
  NodeRef first = create("t.first", {resultOf(create("t.seed"))});
  NodeRef second = create("t.second", {resultOf(first)});
  setOperand(*first, 0, *resultOf(second));
  EXPECT_EQ(context_->orphans.size(), 0U);
  first.reset();
  EXPECT_EQ(context_->orphans.size(), 1U);
  second.reset();
  EXPECT_EQ(context_->orphans.size(), 0U);
}

TEST_F(Core, AClearedHandleLeavesItsSuccessorInTheMap) {
  const NodeRef op = create("t.a");
  std::optional<OperationHandle> old(std::in_place, op, nullptr);
  EXPECT_EQ(context_->clearLiveOperations(), 1U);
  EXPECT_EQ(messageOf<std::runtime_error>([&] { old->node(); }),
            "the operation has been invalidated by _clear_live_operations()");
  const OperationHandle fresh(op, nullptr);
  old.reset();
  EXPECT_EQ(op->handle(), &fresh);
  EXPECT_EQ(context_->liveOperationCount(), 1U);
}

TEST_F(Core, ACursorSurvivesTheLossOfItsItemButNotOfTheNext) {
  const NodeRef module = parse(repeated(R"("t.a"() : () -> ())", 3));
  Cursor cursor(bodyOf(*module));
  erase(*cursor.next());
  EXPECT_EQ(cursor.next(), opIn(module, 0));
  detach(*opIn(module, 1));
  EXPECT_EQ(messageOf<std::runtime_error>([&] { cursor.next(); }),
            "the iterator has been invalidated: its next item was moved away");
}

TEST_F(Core, AWalkSkipsWhatItsCallbackErased) {
  const NodeRef module = parse(kThree);
  std::string visited;
  walk(module, MlirWalkPostOrder, [&](const NodeRef& op) {
    visited += nameOf(op) + " ";
    if (nameOf(op) == "t.a") erase(*nextSibling(*op));
    return MlirWalkResultAdvance;
  });
  EXPECT_EQ(visited, "t.a t.c builtin.module ");
}

TEST_F(Core, ASuspendedPassMayChangeOnlyItsOperation) {
  const NodeRef module = parse(kThree);
  const SuspendedPass pass{opIn(module, 1), module, std::this_thread::get_id()};
  context_->suspendedPasses.push_back(&pass);
  EXPECT_EQ(messageOf<std::runtime_error>([&] { erase(*opIn(module, 2)); }),
            "a pass is running on 't.b', so the IR around that operation is read-only");
  EXPECT_EQ(messageOf<std::runtime_error>([&] { detach(*pass.op); }),
            "a pass is running on 't.b', so that operation cannot be moved or destroyed");
  erase(*opIn(pass.op, 0));
  EXPECT_EQ(childCount(*bodyOf(*pass.op)), 0);
  context_->suspendedPasses.clear();
}

TEST_F(Core, AnInsertedSymbolGetsAnUnusedName) {
  const NodeRef table = parse("module @a {} module @a_0 {}"), copy = clone(*opIn(table, 0));
  EXPECT_EQ(view(mlirStringAttrGetValue(insertSymbol(*table, *copy))), "a_1");
  EXPECT_EQ(lookupSymbol(*table, "a_1"), copy);
  eraseSymbol(*table, *copy);
  EXPECT_EQ(lookupSymbol(*table, "a_1"), nullptr);
}

TEST_F(Core, UnchangedIrIsRehearsedOnce) {
  const NodeRef module = parse("func.func private @rehearsed_once()");
  verify(*module);
  const size_t requests = helperUsage().requests;
  verify(*module);
  EXPECT_EQ(helperUsage().requests, requests);
  setAttribute(*opIn(module, 0), kSymbolName, parseAttribute(*context_, R"("renamed_once")"));
  verify(*module);
  EXPECT_EQ(helperUsage().requests, requests + 1);
}

TEST_F(Core, TextThatCrashesMlirIsRefusedAndTheHelperReplaced) {
  EXPECT_EQ(messageOf<Failure>([&] { parseType(*context_, "!xegpu<tensor_desc<8xnone>>"); }),
            "Unable to parse type: it crashes MLIR");
  const size_t starts = helperUsage().starts;
  EXPECT_EQ(printed(mlirTypePrint, parseType(*context_, "!llvm.ptr<77>")), "!llvm.ptr<77>");
  EXPECT_EQ(helperUsage().starts, starts + 1);
}

TEST_F(Core, ConstantsOfOneTypeShareWhatWasInferred) {
  const auto constant = [&](const char* value) {
    OperationSpec wanted = spec("arith.constant");
    wanted.attributes["value"] = parseAttribute(*context_, value);
    return wanted;
  };
  EXPECT_EQ(printed(mlirTypePrint, inferTypes(*context_, constant("1 : i8")).at(0)), "i8");
  const std::vector<MlirType>* recalled = recallTypes(*context_, constant("2 : i8"));
  ASSERT_NE(recalled, nullptr);
  EXPECT_EQ(printed(mlirTypePrint, recalled->at(0)), "i8");
  EXPECT_EQ(recallTypes(*context_, constant("1 : i16")), nullptr);
}

TEST(Scanner, CountsBracketsAliasesAndAffineOperators) {
  EXPECT_EQ(checkText(R"([[1], "[[[["] // [[[[)").depth, 2U);
  EXPECT_EQ(checkText("#a = [[1]]  #b = [#a]").depth, 3U);
  EXPECT_EQ(checkText("(d + d * 2 mod 3)").depth, 4U);
  EXPECT_EQ(checkText("#t.url<http://[[]]>").depth, 3U);
}

TEST(Scanner, RefusesTextPastALimit) {
  EXPECT_EQ(checkText(repeated("[", kMaxTextDepth)).depth, kMaxTextDepth);
  EXPECT_EQ(messageOf<std::invalid_argument>([] { checkText(repeated("[", kMaxTextDepth + 1)); }),
            "the text nests too deeply (the limit is 1024)");
  EXPECT_EQ(messageOf<std::invalid_argument>([] { checkText("%0#4000000000"); }),
            "the text names too high a result number (the limit is 1048576)");
}

TEST(Scanner, SaysWhatNeedsARehearsal) {
  const TextFacts facts = checkText(R"("arith.addi"() : () -> !llvm<ptr>)");
  EXPECT_EQ(facts.prefixes, (std::set<std::string_view>{"arith", "llvm"}));
  EXPECT_TRUE(checkText("dense<1>").isIntricate);
  EXPECT_TRUE(checkText(R"("\61rith.addi")").isIntricate);
  EXPECT_FALSE(checkText("module { }").isIntricate);
}

}  // namespace
}  // namespace safe_mlir::core
