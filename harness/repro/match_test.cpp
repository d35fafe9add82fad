#include "repro/match.h"

#include <gtest/gtest.h>

#include "logs/log.h"

namespace dangle {
namespace {

Precedent precedent(const std::string& cause, Kind kind, Site freed, Site used) {
  freed.line = used.line = 1;
  return {.id = cause, .cause = cause, .failure = Failure{kind, "", {{}, freed, used}}};
}

const std::vector<Precedent> kPrecedents{
    precedent("Block after erase", Kind::kUseAfterFree, {.source = "op.erase()"},
              {.source = "len(block.arguments)", .frames = {"mlirBlockGetNumArguments"}}),
    precedent("Value after erase", Kind::kUseAfterFree, {.source = "op.erase()"},
              {.source = "str(value)", .frames = {"mlir::Value::print(raw_ostream&)"}}),
    precedent("Value after pass", Kind::kUseAfterFree, {.source = "passes.run(op)"},
              {.source = "str(value)", .frames = {"mlir::Value::print(raw_ostream&)"}}),
    precedent("own op erased", Kind::kUseAfterFree, {.source = "module.operation.erase()"},
              {.source = "del module"}),
    precedent("lost context", Kind::kLeak, {}, {}),
};

std::vector<std::string> ranking(const Failure& failure, const std::string& id = "") {
  std::vector<std::string> lines;
  for (const Match& match : rank_matches(failure, {id}, kPrecedents)) {
    lines.push_back(std::string(name_of(match.grade)) + " " + match.id);
  }
  return lines;
}

TEST(Match, NeedsTheSameFreeingAndTheSameUse) {
  const Failure failure = *precedent("", Kind::kUseAfterFree, {.source = "a.erase()"},
                                     {.source = "print(v.type)", .frames = {"mlirValueGetType"}})
                               .failure;
  EXPECT_EQ(ranking(failure),
            (std::vector<std::string>{"close Value after erase", "possible own op erased",
                                      "possible Block after erase"}));
  EXPECT_EQ(ranking(failure, "lost context").front(), "same-id lost context");
}

TEST(Match, GoesByFramesForALog) {
  const Failure failure = *parse_log(
      "Program received signal SIGSEGV\n"
      "#0  0x1 in mlirBlockGetNumArguments () from libMLIR.so\n"
      "#1  0x2 in PyEval_EvalCode () from python\n");
  EXPECT_EQ(ranking(failure).front(), "close Block after erase");
  EXPECT_EQ(calls_named_by(failure), std::vector<std::string>{"arguments"});
}

TEST(Match, TakesAUseInADestructorForADoubleFree) {
  const auto lines = ranking(*parse_log("free(): double free detected in tcache 2\n"));
  EXPECT_EQ(lines.at(0), "close own op erased");
  EXPECT_TRUE(lines.at(1).starts_with("possible"));
}

TEST(Match, TellsCausesApartByOffsetsWithinOneStrippedBuild) {
  const Failure failure = *parse_log(
      "==1==ERROR: AddressSanitizer: attempting double-free\n#0 0x1 (lib/ir.so+0x500)\n"
      "freed by thread T0 here:\n#0 0x2 (lib/ir.so+0x700)\n");
  const auto grade = [&](const char* freed, const char* used) {
    const Precedent other =
        precedent("other", Kind::kUseAfterFree, {.source = "op.erase()", .frames = {freed}},
                  {.source = "del module", .frames = {"erase() (core.so+0x1)", used}});
    return rank_matches(failure, {}, {other}).at(0).grade;
  };
  EXPECT_EQ(grade("ir.so+0x700", "ir.so+0x500"), Match::Grade::kClose);
  EXPECT_EQ(grade("ir.so+0x900", "ir.so+0x500"), Match::Grade::kPossible);
  EXPECT_EQ(grade("ir.so+0x990", "ir.so+0x590"), Match::Grade::kClose);  // Another build.
}

TEST(Match, ClaimsNothingForABareSignal) {
  const auto lines = ranking(*parse_log("Segmentation fault (core dumped)\n"));
  EXPECT_EQ(lines.size(), 4U);
  EXPECT_TRUE(lines.front().starts_with("possible"));
}

TEST(Match, NamesTheCallsOfALog) {
  const Failure failure = *parse_log(
      "==1==ERROR: AddressSanitizer: heap-use-after-free\n"
      "#0 0x1 in mlirOperationMoveBefore a.cpp:1\nfreed by thread T0 here:\n"
      "#0 0x2 in free\n#1 0x3 in mlir::Operation::erase() b.cpp:2\n");
  EXPECT_EQ(calls_named_by(failure), (std::vector<std::string>{"erase", "move_before"}));
}

}  // namespace
}  // namespace dangle
