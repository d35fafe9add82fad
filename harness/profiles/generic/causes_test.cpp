#include <gtest/gtest.h>

#include "diagnose/derive.h"
#include "diagnose/testing.h"

namespace dangle {
namespace {

// Python itself follows a pointer that was never set, after a grid has exported a buffer.
Finding read_view_of_grid(SeenObject::Construction construction) {
  Events run;
  SeenObject& grid = run.add("g.Grid");
  grid.needs_init = true;
  grid.construction = construction;
  run.call("g.Grid.__buffer__", {grid.id});
  return diagnose({.kind = Kind::kUninitialized, .facts = run.facts()});
}

TEST(GenericCauses, AViewOfAnUnbuiltObjectBlamesItsConstructor) {
  const Finding unbuilt = read_view_of_grid(SeenObject::Construction::kUnseen);
  EXPECT_EQ(unbuilt.title, "g.Grid: constructor never ran");
  EXPECT_EQ(unbuilt.verdict, Verdict::kMisuse);
  EXPECT_EQ(read_view_of_grid(SeenObject::Construction::kDone).title,
            "uninitialized outside any call");
}

}  // namespace
}  // namespace dangle
