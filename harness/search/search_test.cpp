// The parts of a search that need no worker.
#include <gtest/gtest.h>

#include <memory>

#include "diagnose/derive.h"
#include "diagnose/testing.h"
#include "program/teardown.h"
#include "search/call_costs.h"
#include "search/groups.h"
#include "search/ledger.h"
#include "search/schedule.h"
#include "search/slow_calls.h"
#include "search/sweeps.h"

namespace dangle {
namespace {

TEST(Schedule, SweepsAdvanceTogetherAndLookalikesComeLater) {
  Schedule schedule;
  schedule.begin_sweep(0);
  for (const char* likeness : {"a", "a", "b"}) schedule.add(0, likeness);
  schedule.begin_sweep(0);
  for (const char* likeness : {"a", "b"}) schedule.add(0, likeness);
  EXPECT_EQ(schedule.order(), (std::vector<size_t>{0, 3, 2, 4, 1}));
}

TEST(Schedule, RankComesBeforeDelay) {
  Schedule schedule;
  schedule.begin_sweep(0);
  schedule.add(1, "inherited");
  schedule.begin_sweep(5);
  schedule.add(0, "own and late");
  schedule.begin_sweep(1);
  schedule.add(0, "own");
  EXPECT_EQ(schedule.order(), (std::vector<size_t>{2, 1, 0}));
}

Cause orphan_of(const std::string& entry) {
  return {.hazard = Hazard::kOwnerDropped, .given_by = entry};
}

TEST(Groups, JoinTheInstancesOfATemplateAndNoOtherClasses) {
  Catalogue catalogue;
  for (const std::string owner : {"p.FloatGrid", "p.IntGrid"})
    for (const char* member : {".at", ".fill", ".row", ".size", ".sum"})
      catalogue.api.push_back(owner + member);
  catalogue.api.insert(catalogue.api.end(), {"p.Table.at", "p.Table.size"});
  const Groups groups(catalogue);
  const uint64_t group = groups.of(orphan_of("p.FloatGrid.at"));
  EXPECT_EQ(group, groups.of(orphan_of("p.IntGrid.at")));
  EXPECT_NE(group, groups.of(orphan_of("p.IntGrid.row")));
  EXPECT_NE(group, groups.of(orphan_of("p.Table.at")));
}

TEST(Groups, JoinTheSymptomsOfOneMiscount) {
  const Groups groups{Catalogue()};
  const uint64_t group = groups.of({.hazard = Hazard::kReferenceTooFew, .ended_by = "p.Map.get"});
  EXPECT_EQ(group, groups.of({.folded = "reference count drift in p.Map.get"}));
  EXPECT_NE(group, groups.of({.folded = "reference count drift in p.Map.pop"}));
  EXPECT_EQ(0, groups.of({.folded = "child after Module dropped"}));
}

TEST(Groups, JoinTheMethodsOfAClassThatFailByThemselves) {
  const Groups groups{Catalogue()};
  const uint64_t group = groups.of({.failed_in = "p.Reader.read"});
  EXPECT_EQ(group, groups.of({.failed_in = "p.Reader.tell"}));
  EXPECT_NE(group, groups.of({.failed_in = "p.Writer.tell"}));
  EXPECT_EQ(0, groups.of({.failed_in = "p.compress"}));
}

TEST(Ledger, GivesACauseToOneJobAndCountsAMemberWithItsHead) {
  const auto ledger = std::make_unique<Ledger>();
  Ledger::Entry *head = ledger->claim("head"), *member = ledger->claim("member");
  EXPECT_EQ(ledger->claim("head"), nullptr);
  ledger->settle(*head, Ledger::State::kFound);
  ledger->settle(*member, Ledger::State::kMember, head);
  ledger->count_hit(*member);
  EXPECT_EQ(head->hits, 1);
  ledger->settle(*head, Ledger::State::kOpen);
  EXPECT_EQ(ledger->claim("head"), head);
}

TEST(Groups, JoinTheLeaksOfCopyingAndTheFailuresOfOneGenerator) {
  const Groups groups{Catalogue()};
  const auto of = [&](const char* name) { return groups.of({.folded = name}); };
  EXPECT_EQ(of("leak in g.Grid.__copy__"), of("leak in g.Grid.__setstate__"));
  EXPECT_NE(of("leak in g.Grid.__copy__"), of("leak in g.Row.__copy__"));
  EXPECT_EQ(of("leak in g.Grid.rows"), of("leak in g.Grid.rows.generator.__next__"));
  EXPECT_EQ(of("g.Grid.rows.generator after g.Grid.add"),
            of("g.Grid.rows.generator after g.Grid.clear"));
  EXPECT_NE(of("g.Grid.rows.generator after g.Grid.add"),
            of("g.Grid.cells.generator after g.Grid.add"));
}

// A script whose last call gives a handle that outlives its owner.
Kinship script_of(const std::vector<std::string>& calls, const std::string& allocator = "new_row") {
  Events run;
  const ObjectId grid = run.construct("g.Grid");
  ObjectId row = 0;
  for (const std::string& call : calls) row = run.get("g.Row", "g.Grid." + call, {grid});
  run.drop(grid);
  Failure failure = run.fail_in("g.Row.sum", {row});
  failure.sites.allocated = Site{.frames = {allocator}};
  return Kinship::of(diagnose(failure));
}

TEST(Kinship, NeedsEachScriptToMakeTheCallThatTheOtherBlames) {
  const Kinship first = script_of({"open", "share"});
  EXPECT_TRUE(first.is_kin_of(script_of({"share", "open"})));
  EXPECT_FALSE(first.is_kin_of(script_of({"share", "open"}, "new_column")));
  EXPECT_FALSE(first.is_kin_of(script_of({"open"})));
  EXPECT_FALSE(Kinship{}.is_kin_of({}));
}

TEST(CallCosts, FollowWhatACallHasTakenLately) {
  Catalogue catalogue;
  catalogue.actions = {{.name = "parse"}, {.name = "new", .reusable = true}};
  const Step parse{.action = 0}, make{.action = 1};
  CallCosts costs(catalogue);
  for (const Step& step : {parse, make}) costs.learn(step, 0.01);
  EXPECT_TRUE(costs.is_costly(parse));
  EXPECT_FALSE(costs.is_costly(make));
  for (int count = 0; count < 16; ++count) costs.learn(parse, 0.0001);
  EXPECT_FALSE(costs.is_costly(parse));
}

TEST(SlowCalls, AreTheDiscoveredOnesThatAreOftenSlow) {
  Catalogue catalogue;
  catalogue.actions = {{.name = "new"}, {.name = "print", .discovered = true}};
  const Program program = {{.action = 0}, {.action = 1}};
  SlowCalls calls(catalogue);
  const auto slow_after = [&](int runs, int slow_step) {
    for (; runs > 0; --runs)
      calls.learn(program,
                  {.outcomes = std::vector(2, StepState::kReturned), .slow_step = slow_step});
    return calls.steps_in(program).to_ulong();
  };
  EXPECT_EQ(slow_after(5, 0), 0);
  EXPECT_EQ(slow_after(2, 1), 0);
  EXPECT_EQ(slow_after(1, 1), 0b10);
  EXPECT_EQ(slow_after(30, -1), 0);
}

// A box with two items, which `add` may move.
class Swept : public testing::Test {
 protected:
  enum : ActionId { kDrop, kCollect, kNew, kAdd, kItem, kRead, kMerge };

  Swept() {
    const Param box{"self", {0}}, item{"self", {1}};
    catalogue_.types = {{"Box", kNoType, "object", "box"}, {"Item", kNoType, "object", "item"}};
    catalogue_.actions = {
        {.name = "drop", .params = {{"value"}}, .role = Role::kDrop},
        {.name = "collect", .role = Role::kCollect},
        {.name = "new", .result = 0, .example = 0},
        {.name = "add", .params = {box}, .changes = true, .frees = true, .example = 1},
        {.name = "item", .params = {box}, .result = 1, .example = 2},
        {.name = "read", .params = {item}, .example = 3},
        {.name = "merge", .params = {box, box}, .changes = true, .example = 4}};
    catalogue_.examples = {{kNoExample, {.action = kNew, .result = 0}},
                           {0, {.action = kAdd, .args = {0}}},
                           {1, {.action = kItem, .result = 1, .args = {0}}},
                           {2, {.action = kRead, .args = {1}}},
                           {1, {.action = kMerge, .args = {0, 0}}}};
    catalogue_.specimens = {{1, 0}};
    catalogue_.index();
    const Repertoire repertoire(catalogue_);
    const Sweeps sweeps(repertoire, [&](const Program& program, RunOptions) {
      EXPECT_TRUE(is_well_typed(catalogue_, with_teardown(catalogue_, program)));
      std::string& names = programs_.emplace_back();
      for (const Step& step : program) names += catalogue_.actions[step.action].name + " ";
      return Trial{.outcomes = std::vector(program.size(), StepState::kReturned)};
    });
    for (size_t number = 0; number < sweeps.size(); ++number) sweeps.run_probe(number);
  }

  bool has_run(const std::string& names) const { return std::ranges::count(programs_, names) > 0; }

 private:
  Catalogue catalogue_;
  std::vector<std::string> programs_;
};

TEST_F(Swept, AnItemIsReadWithoutItsBox) {
  EXPECT_TRUE(has_run("new add item drop collect read "));
}
TEST_F(Swept, AnItemIsReadAfterItsBoxHasChanged) { EXPECT_TRUE(has_run("new add item add read ")); }
TEST_F(Swept, AnItemIsReadAfterItsBoxHasTakenInAChangedTwin) {
  EXPECT_TRUE(has_run("new add new add add item merge read "));
}
TEST_F(Swept, EachCallHasAControl) { EXPECT_TRUE(has_run("new add item read ")); }

}  // namespace
}  // namespace dangle
