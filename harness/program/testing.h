// A small catalogue, for tests and for the fuzz target of the program parser.
#pragma once

#include "program/catalogue.h"

namespace dangle {

inline Catalogue small_catalogue() {
  enum : TypeId { kContext, kModule, kOperation, kBlock, kValue };
  const auto handle = [](const char* name, std::vector<TypeId> types) {
    return Param{name, std::move(types)};
  };
  const Param op = handle("op", {kOperation});
  const Param index{"index", {}, {{"0", "0"}, {"1", "1"}, {"-1", "-1"}}};
  // module { %0 = "t.a"()  "t.b"(%0) }
  const std::vector<ShapeNode> shape = {{Part::kOperation, -1, "builtin.module"},
                                        {Part::kRegion, 0},
                                        {Part::kBlock, 1},
                                        {Part::kOperation, 2, "t.a"},
                                        {Part::kValue, 3},
                                        {Part::kOperation, 2, "t.b", "", {4}}};

  Catalogue catalogue;
  catalogue.package = "binding";
  catalogue.profiles = {"generic", "mlir"};
  catalogue.promises = {.identity = true, .guarded = true};
  catalogue.imports = {{"ir", "from binding import ir"},
                       {"gc", "import gc"},
                       {"itertools", "import itertools"},
                       {"contextlib", "import contextlib"}};
  catalogue.types = {{"Context", kNoType, "Context", "ctx", true},
                     {"Module", kNoType, "Module", "module"},
                     {"Operation", kNoType, "Operation", "op"},
                     {"Block", kNoType, "Block", "block"},
                     {"Value", kNoType, "Value", "value"}};
  catalogue.actions = {
      {"drop", {handle("value", {})}, kNoType, "drop", "", "del $value"},
      {"collect", {}, kNoType, "collect", "", "gc.collect()"},
      {"context.new", {}, kContext, "new context", "", "$out = ir.Context()"},
      {"context.clear", {handle("context", {kContext})}, kNoType, "clear", "", "$context.clear()"},
      {"module.parse",
       {handle("context", {kContext}), {"source", {}, {{"pair", "PAIR", true, shape}}}},
       kModule,
       "parse",
       "",
       "$out = ir.Module.parse($source, $context)"},
      {"module.child",
       {handle("module", {kModule}), index},
       kOperation,
       "go",
       "child:0 child:0 child:index",
       "$out = $module.body.operations[$index]"},
      {"module.operation",
       {handle("module", {kModule})},
       kOperation,
       "view",
       "",
       "$out = $module.operation"},
      {"module.body",
       {handle("module", {kModule})},
       kBlock,
       "go",
       "child:0 child:0",
       "$out = $module.body"},
      {"op.result", {op}, kValue, "go", "value:0", "$out = $op.result"},
      {"op.erase", {op}, kNoType, "erase", "", "$op.erase()"},
      {"op.detach", {op}, kNoType, "detach", "", "$op.detach()"},
      {"block.append",
       {handle("block", {kBlock}), op},
       kNoType,
       "append",
       "",
       "$block.append($op)"},
      {"show", {handle("value", {kOperation, kBlock, kValue})}, kNoType, "read", "", "str($value)"},
      {.name = "op.name",
       .params = {op},
       .effect = "name",
       .python = "$op.name",
       .observes = true,
       .reads = true,
       .total = true},
      {.name = "op.walk",
       .params = {op},
       .result = kOperation,
       .effect = "walk",
       .python = "def visit(each):\n    $body\n$op.walk(visit)",
       .argument = "each",
       .has_body = true},
  };
  catalogue.actions[0].role = Role::kDrop;
  catalogue.actions[1].role = Role::kCollect;
  catalogue.actions.back().calls_back = true;
  catalogue.actions[3].forgets = true;
  catalogue.index();
  return catalogue;
}

}  // namespace dangle
