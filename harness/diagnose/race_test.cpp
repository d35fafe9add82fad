#include <gtest/gtest.h>

#include "diagnose/derive.h"
#include "diagnose/testing.h"

namespace dangle {
namespace {

// `clear` runs in thread `clearer`, and has not ended unless `has_ended`. Then `sum` fails in
// thread `reader`.
Finding sum_beside_clear(unsigned reader, unsigned clearer, bool has_ended, bool frees = true) {
  Events run;
  const ObjectId grid = run.construct("g.Grid");
  SeenCall& clear = frees ? run.free_in("g.Grid.clear", {grid}) : run.call("g.Grid.clear", {grid});
  clear.thread = clearer;
  if (!has_ended) clear.ended = 0;
  Failure failure = run.fail_in("g.Grid.sum", {grid});
  failure.facts.calls.at(failure.facts.running).thread = reader;
  if (frees) failure.facts.freed->thread = clearer;
  return diagnose(failure);
}

TEST(Race, NamesBothCallsHoweverItFails) {
  const Finding freed = sum_beside_clear(1, 2, false);
  EXPECT_EQ(freed.title, "g.Grid.sum: race with g.Grid.clear");
  EXPECT_EQ(freed.bug_class, BugClass::kLifetime);
  EXPECT_EQ(freed.id, sum_beside_clear(1, 2, false, false).id);
}

TEST(Race, HasOneIdWhicheverCallFails) {
  EXPECT_EQ((Cause{.hazard = Hazard::kRace, .ended_by = "a", .failed_in = "b"}).signature(),
            (Cause{.hazard = Hazard::kRace, .ended_by = "b", .failed_in = "a"}).signature());
}

TEST(Race, NeedsTwoThreadsAtOnce) {
  const std::string alone = "g.Grid after g.Grid.clear";
  EXPECT_EQ(sum_beside_clear(1, 2, true).cause, alone);
  EXPECT_EQ(sum_beside_clear(1, 1, false).cause, alone);
  EXPECT_EQ(sum_beside_clear(0, 0, false).cause, alone);
}

TEST(Race, IsWithTheCallThatRanAndNotWithOneThatWaits) {
  Events run;
  const ObjectId grid = run.construct("g.Grid");
  SeenCall &sum = run.call("g.Grid.sum", {grid}), &clear = run.call("g.Grid.clear", {grid}),
           &add = run.call("g.Grid.add", {grid});
  sum.thread = 1;
  clear.thread = add.thread = 2;
  sum.ended = add.ended = 0;
  EXPECT_EQ(diagnose(run.fail_in(sum)).title, "g.Grid.sum: race with g.Grid.clear");
}

TEST(Race, MayBeWithADrop) {
  Events run;
  const ObjectId grid = run.construct("g.Grid"), row = run.get("g.Row", "g.Grid.row", {grid}, true);
  SeenCall& again = run.call("g.Grid.row", {grid});
  again.thread = 1;
  again.ended = 0;
  run.drop(row);
  Failure failure = run.fail_in(again);
  failure.facts.freed->thread = 2;
  EXPECT_EQ(diagnose(failure).title, "g.Grid.row: race with a drop");
}

}  // namespace
}  // namespace dangle
