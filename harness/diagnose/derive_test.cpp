#include "diagnose/derive.h"

#include <gtest/gtest.h>

#include "diagnose/testing.h"

namespace dangle {
namespace {

Failure orphan(const std::string& giver, const std::string& use) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", giver, {grid});
  run.drop(grid);
  return run.fail_in(use, {row});
}

// `shape` describes the call that frees the row.
Finding row_after(const std::string& ender, void (*shape)(SeenCall&) = [](SeenCall&) {}) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.row", {grid}, true);
  shape(run.free_in(ender, {grid}));
  return diagnose(run.fail_in("g.Row.sum", {row}));
}

TEST(Cause, OfAMissingKeepAliveIsTheCallThatGaveTheHandle) {
  const Finding finding = diagnose(orphan("g.Grid.row", "g.Row.sum"));
  EXPECT_EQ(finding.title, "g.Row from g.Grid.row: owner dropped");
  EXPECT_EQ(finding.id, finding_id("g.Grid.row owner-dropped"));
  EXPECT_EQ(finding.bug_class, BugClass::kLifetime);
  EXPECT_EQ(finding.verdict, Verdict::kBug);
  EXPECT_EQ(finding.id, diagnose(orphan("g.Grid.row", "g.Row.__len__")).id);
  EXPECT_NE(finding.id, diagnose(orphan("g.Grid.last_row", "g.Row.sum")).id);
}

TEST(Cause, DoesNotLeadThroughATextThatTwoCallsWereGiven) {
  Events run;
  const ObjectId name = run.add("str").id, grid = run.construct("g.Grid");
  run.call("g.Grid.rename", {grid, name});
  const ObjectId row = run.construct("g.Row", {name});
  run.drop(grid);
  EXPECT_EQ(diagnose(run.fail_in("g.Row.sum", {row})).diagnosis->handle, "g.Row");
}

TEST(Cause, OfARememberedObjectIsTheCallThatLetItGo) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.find", {grid});
  const Tick ended = run.free_in("g.Grid.remove", {grid}).began;
  SeenObject& dead = run.object(row);
  dead.returned_by = "g.Grid.find";
  dead.is_in_freed_block = true;
  dead.last_call_before_death = ended;
  dead.died = ended + 1;
  EXPECT_EQ(diagnose(run.fail_in("g.Grid.find", {grid})).title,
            "g.Grid: still points to what g.Grid.remove freed");
}

TEST(Cause, OfAListTakenFromADanglingOpIsThatOfTheOp) {
  Events run;
  const ObjectId module = run.construct("safe_mlir._mlir.ir.Module"),
                 op = run.get("safe_mlir._mlir.ir.Operation", "safe_mlir._mlir.ir.Module.operation",
                              {module}, true);
  run.free_in("safe_mlir._mlir.passmanager.PassManager.run", {module});
  const ObjectId list =
      run.get("safe_mlir._mlir.ir._List", "safe_mlir._mlir.ir.Operation.regions", {op}, true);
  run.object(op).reach = run.object(list).reach = SeenObject::Reach::kIndirect;
  const Failure failure = run.fail_in(run.call("safe_mlir._mlir.ir._List.__getitem__", {list}));
  EXPECT_EQ(diagnose(failure).title, "Operation after pass");
}

TEST(Cause, OwesNothingToSourceLinesOrPrivateModules) {
  Failure failure = orphan("g._core.Grid.row", "g._core.Row.sum");
  failure.sites = {.freed = Site{.line = 1, .source = "grid.erase()"},
                   .used = Site{.line = 2, .source = "print(other.name)"}};
  const Finding finding = diagnose(failure, "# cause: something else\n# verdict: misuse\n");
  EXPECT_EQ(finding.id, diagnose(orphan("g.Grid.row", "g.Row.sum")).id);
  EXPECT_EQ(finding.verdict, Verdict::kBug);
}

TEST(Cause, IsTheLinkThatKeptNothingAlive) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.row", {grid});
  const ObjectId cell = run.get("g.Cell", "g.Row.cell", {row}, true);
  run.drop(grid);
  EXPECT_EQ(diagnose(run.fail_in("g.Cell.value", {cell})).cause, "g.Grid.row owner-dropped");
}

TEST(Cause, TellsADroppedArgumentFromADroppedOwner) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), view = run.construct("g.View");
  run.call("g.View.show", {view, grid});
  run.drop(grid);
  EXPECT_EQ(diagnose(run.fail_in("g.View.draw", {view})).title,
            "g.View: argument of g.View.show dropped");
}

TEST(Cause, BlamesAResultWhoseDeathFreesItsSource) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.first", {grid});
  run.drop(row);
  EXPECT_EQ(diagnose(run.fail_in("g.Grid.sum", {grid})).title,
            "g.Row from g.Grid.first: it frees what its source still owns");
}

TEST(Cause, NamesTheCallThatEndedTheObjectWhateverTheSizes) {
  const Finding grown = row_after("g.Grid.resize", [](SeenCall& call) { call.largest = 128; });
  const Finding shrunk = row_after("g.Grid.resize");
  EXPECT_EQ(grown.title, "g.Row from g.Grid.row: storage moved by g.Grid.resize");
  EXPECT_EQ(shrunk.title, "g.Row from g.Grid.row: erased by g.Grid.resize");
  EXPECT_EQ(grown.id, shrunk.id);
  const Finding assigned =
      row_after("g.Grid.rows", [](SeenCall& call) { call.purpose = SeenCall::Purpose::kSet; });
  EXPECT_EQ(assigned.title, "g.Row from g.Grid.row: member replaced by g.Grid.rows");
  EXPECT_NE(assigned.id, grown.id);
}

TEST(Cause, SeesAFreeAndAUseInsideOneCall) {
  Events run;
  const ObjectId grid = run.construct("g.Grid");
  const Failure failure = run.fail_in(run.free_in("g.Grid.extend", {grid, grid}));
  EXPECT_EQ(diagnose(failure).title, "g.Grid.extend: freed inside the call");
}

TEST(Cause, BlamesTheCallThatReleasedAReferenceItDidNotOwn) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), label = run.add("bytearray").id;
  run.call("g.Grid.find", {grid, label});
  run.drop(label);
  run.object(label).is_in_freed_block = true;
  run.object(label).released_by = "g.Grid.find";
  const Finding finding = diagnose({.kind = Kind::kUseAfterFree, .facts = run.facts()});
  EXPECT_EQ(finding.title, "g.Grid.find: one reference too few to bytearray");
  EXPECT_EQ(finding.bug_class, BugClass::kRefcount);
}

Finding unbuilt(const std::string& type, bool is_subclass, bool shares_new) {
  Events run;
  SeenObject& empty = run.add(type);
  empty.needs_init = true;
  empty.is_subclass = is_subclass;
  empty.shares_new = shares_new;
  return diagnose(run.fail_in(type + ".size", {empty.id}));
}

TEST(Cause, MakesAConstructorsFaultOfACrashOnAnUnbuiltObject) {
  const Finding finding = unbuilt("g.Grid", true, false);
  EXPECT_EQ(finding.title, "g.Grid: constructor never ran");
  EXPECT_EQ(finding.failure.kind, Kind::kUninitialized);
  EXPECT_EQ(finding.bug_class, BugClass::kConstructor);
  EXPECT_NE(finding.id, unbuilt("g.Row", true, false).id);
}

TEST(Cause, FoldsWhatAllClassesInheritFromTheirFramework) {
  const Finding finding = unbuilt("g.Grid", true, true);
  EXPECT_EQ(finding.id, unbuilt("g.Row", true, true).id);
  EXPECT_EQ(finding.origin, Origin::kInherited);
  EXPECT_EQ(finding.also_in, std::vector<std::string>{"g.Grid"});
}

TEST(Cause, IsTheCallItselfWhereNothingElseExplainsACrash) {
  Events run;
  SeenCall& call = run.call("g.Grid.row", {run.construct("g.Grid")});
  call.given_number = true;
  const Finding finding = diagnose(run.fail_in(call));
  EXPECT_EQ(finding.cause, "call of g.Grid.row");
  EXPECT_EQ(finding.bug_class, BugClass::kArgument);
}

TEST(Cause, ComesFromTheHeaderOfAScriptOnlyWhereNoCallExplainsIt) {
  const Failure crash;
  EXPECT_EQ(diagnose(crash).cause, "crash outside any call");
  const Finding finding =
      diagnose(crash, "# cause: Row after erase\n# verdict: misuse\nimport g\n");
  EXPECT_EQ(finding.id, finding_id("Row after erase"));
  EXPECT_EQ(finding.verdict, Verdict::kMisuse);
  EXPECT_EQ(diagnose(crash, "import g\n# cause: Row after erase\n").cause, diagnose(crash).cause);
}

TEST(Verdict, IsMisuseAfterACallThatDestroysOnPurposeOrIsPrivate) {
  EXPECT_EQ(row_after("g.Grid.destroy").verdict, Verdict::kMisuse);
  EXPECT_EQ(row_after("g.Grid._reset").verdict, Verdict::kMisuse);
  EXPECT_EQ(row_after("g.Grid.clear").verdict, Verdict::kBug);
  EXPECT_EQ(unbuilt("g.Grid", false, false).verdict, Verdict::kMisuse);
  EXPECT_EQ(unbuilt("g.Grid", true, false).verdict, Verdict::kBug);
}

TEST(Verdict, IgnoresADestroyingCallThatFreedNothingOfTheFailure) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.row", {grid});
  run.call("g.Grid.destroy", {grid});
  run.drop(grid);
  const Finding finding = diagnose(run.fail_in("g.Row.sum", {row}));
  EXPECT_EQ(finding.verdict, Verdict::kBug);
  EXPECT_EQ(finding.cause, "g.Grid.row owner-dropped");
}

}  // namespace
}  // namespace dangle
