// The text form, mutation, minimisation and the script printer.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "program/minimize.h"
#include "program/mutate.h"
#include "program/script.h"
#include "program/teardown.h"
#include "program/testing.h"
#include "program/text.h"
#include "support/error.h"

namespace dangle {
namespace {

const Catalogue catalogue = small_catalogue();
const std::string kStart =
    "dangle-program 1\nv0 = context.new\nv1 = module.parse context=v0 source=pair\n";

std::string error_for(const std::string& text) {
  try {
    parse_program(catalogue, text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Program, AnActionThatGivesAHandleMovesTheLaterVariablesUp) {
  const auto parsed = [](const std::string& steps) {
    return parse_program(catalogue, kStart + "op = module.child module=v1\n" + steps +
                                        "\nown = module.operation module=v1\nop.erase op=own\n");
  };
  const Program wanted = parsed("value = op.result op=op");
  EXPECT_EQ(with_action(catalogue, parsed("op.detach op=op"), 3, wanted[3].action), wanted);
}

TEST(Program, EveryMutationIsWellTypedAndSurvivesPrintAndParse) {
  Advisor blind;
  Mutator mutator(catalogue, blind);
  std::set<std::string> distinct;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    Program program = mutator.generate(random);
    const Program other = mutator.generate(random);
    for (int round = 0; round < 50; ++round) {
      program = round % 5 ? mutator.mutate(program, random) : mutator.cross(program, other, random);
      const std::string text = print_program(catalogue, program);
      ASSERT_TRUE(is_well_typed(catalogue, program)) << text;
      ASSERT_TRUE(is_well_typed(catalogue, with_teardown(catalogue, program))) << text;
      ASSERT_EQ(parse_program(catalogue, text), program) << text;
      distinct.insert(text);
    }
  }
  EXPECT_GT(distinct.size(), 4000U);
}

TEST(Program, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_program(catalogue,
                          "\xEF\xBB\xBF# Why.\r\n\r\ndangle-program 1\r\nctx = context.new  # é\r\n"
                          "m\t=  module.parse context=ctx"),
            parse_program(catalogue, kStart));
}

TEST(Program, NamesTheLineAndTheCause) {
  for (const auto& [line, expected] : std::vector<std::pair<std::string, std::string>>{
           {"op.frob", "line 4: unknown action 'op.frob'"},
           {"op.erase op=v1", "line 4: op cannot be a Module"},
           {"op.erase", "op.erase needs op=VARIABLE"},
           {"drop value=v0\ndrop value=v0", "line 5: value is a variable that was dropped"},
           {"v1 = context.new", "'v1' is assigned twice"},
           {"module.child module=v1 index=9", "'9' is not a choice for 'index'"},
           {"  collect", "an indented step must follow one that has a body"}})
    EXPECT_PRED_FORMAT2(testing::IsSubstring, expected, error_for(kStart + line));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "upgrade dangle", error_for("dangle-program 2\n"));
  std::string many = kStart;
  for (size_t i = 0; i < kMaxWrittenSteps; ++i) many += "collect\n";
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "over the limit of 120 steps", error_for(many));
}

TEST(Program, SalvageDropsUnknownActionsAndTheirDependants) {
  EXPECT_EQ(salvage_program(catalogue, kStart + "v2 = gone module=v1\nop.erase op=v2\n"),
            parse_program(catalogue, kStart));
}

TEST(Program, MinimizeKeepsOnlyWhatThePredicateNeeds) {
  Advisor blind;
  Mutator mutator(catalogue, blind);
  const auto erases = [](const Program& program) {
    EXPECT_TRUE(is_well_typed(catalogue, program));
    return std::ranges::count(program, *catalogue.find("op.erase"), &Step::action) > 0;
  };
  int tried = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Program program = mutator.generate(random);
    if (!erases(program)) continue;
    ++tried;
    EXPECT_EQ(minimize(catalogue, program, erases).size(), 4U) << print_program(catalogue, program);
  }
  EXPECT_GT(tried, 50);
}

TEST(Program, MinimizeTriesNoCandidateTwice) {
  const Program program = parse_program(catalogue, kStart +
                                                       "v2 = module.operation module=v1\n"
                                                       "op.erase op=v2\n"
                                                       "op.name op=v2\n");
  std::vector<Program> tried;
  minimize(catalogue, program, [&](const Program& candidate) {
    EXPECT_EQ(std::ranges::count(tried, candidate), 0) << print_program(catalogue, candidate);
    tried.push_back(candidate);
    return candidate.size() == 4;
  });
  EXPECT_GT(tried.size(), 3U);
}

TEST(Program, MinimizeFirstTriesTheLikelyStepsWithWhatTheyNeed) {
  const Program program = parse_program(catalogue, kStart +
                                                       "v2 = module.body module=v1\n"
                                                       "v3 = module.operation module=v1\n"
                                                       "drop value=v2\n"
                                                       "drop value=v1\n"
                                                       "op.erase op=v3\n");
  std::vector<Program> tried;
  const auto never = [&](const Program& candidate) {
    tried.push_back(candidate);
    return false;
  };
  EXPECT_EQ(minimize(catalogue, program, never, std::array{program.size() - 1}), program);
  EXPECT_EQ(tried.at(0), parse_program(catalogue, kStart + "v2 = module.operation module=v1\n"
                                                           "drop value=v1\n"
                                                           "op.erase op=v2\n"));
}

TEST(ScriptPrinter, PrintsCallbacksRefusalsAndChecks) {
  const Program program = parse_program(catalogue, kStart +
                                                       "v2 = module.operation module=v1\n"
                                                       "v3 = op.walk op=v2\n"
                                                       "  op.erase op=v3\n"
                                                       "  drop value=v1\n"
                                                       "op.name op=v3\n");
  std::vector states(program.size(), StepState::kReturned);
  states[4] = StepState::kRaised;
  const Check check{.form = Check::Form::kEquals, .step = 6, .python = "1", .message = "a \"b\""};
  EXPECT_EQ(print_script(catalogue, program, {states, check}), R"(import contextlib
import itertools

from binding import ir

ctx = ir.Context()
module = ir.Module.parse(PAIR, ctx)
op1 = module.operation
calls = itertools.count()
def visit(each):
    global module, op2
    if next(calls) == 0:
        op2 = each
        with contextlib.suppress(Exception):
            op2.erase()
        del module
op1.walk(visit)
assert op2.name == 1, "a \"b\""
)");
}

}  // namespace
}  // namespace dangle
