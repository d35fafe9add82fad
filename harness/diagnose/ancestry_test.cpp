#include "diagnose/ancestry.h"

#include <gtest/gtest.h>

#include "diagnose/testing.h"

namespace dangle {
namespace {

std::vector<std::string> entries_between(const Events& run, ObjectId from, ObjectId to,
                                         Tick until = UINT32_MAX) {
  std::vector<std::string> entries;
  for (const Tie& tie : path_from(run.facts(), *run.facts().object(from), until,
                                  [&](const SeenObject& each) { return each.id == to; }))
    entries.push_back(tie.entry);
  return entries;
}

TEST(Ancestry, LeadsFromAResultToWhatGaveIt) {
  Events run;
  const ObjectId grid = run.construct("Grid"), other = run.construct("Grid");
  const ObjectId row = run.get("Row", "Grid.row", {grid});
  const ObjectId cell = run.get("Cell", "Row.cell", {row});
  EXPECT_EQ(entries_between(run, cell, grid), (std::vector<std::string>{"Row.cell", "Grid.row"}));
  EXPECT_TRUE(entries_between(run, cell, other).empty());
}

TEST(Ancestry, CountsAnArgumentOnlyOnceItWasPassed) {
  Events run;
  const ObjectId grid = run.construct("Grid"), view = run.construct("View");
  const Tick shown = run.call("View.show", {view, grid}).began;
  EXPECT_EQ(entries_between(run, view, grid, shown), std::vector<std::string>{"View.show"});
  EXPECT_TRUE(entries_between(run, view, grid, shown - 1).empty());
}

TEST(Ancestry, PrefersAMethodToAComparison) {
  Events run;
  const ObjectId grid = run.construct("Grid"), view = run.construct("View");
  run.call("View.__eq__", {view, grid});
  run.call("View.show", {view, grid});
  EXPECT_EQ(entries_between(run, view, grid), std::vector<std::string>{"View.show"});
}

TEST(Ancestry, TellsADeathAtTheFreeFromAnEarlierOne) {
  Events run;
  const ObjectId early = run.construct("Grid"), late = run.construct("Grid");
  run.drop(early);
  run.call("Grid.size", {late});
  run.drop(late);
  EXPECT_FALSE(died_at_the_free(run.facts(), run.object(early)));
  EXPECT_TRUE(died_at_the_free(run.facts(), run.object(late)));
}

}  // namespace
}  // namespace dangle
