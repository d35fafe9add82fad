#include "diagnose/cause.h"

#include <gtest/gtest.h>

namespace dangle {
namespace {

Failure use_after_free(const std::string& freed, const std::string& used) {
  return {.kind = Kind::kUseAfterFree,
          .sites = {.freed = Site{.line = 1, .source = freed},
                    .used = Site{.line = 2, .source = used}}};
}

TEST(Suspicion, ComesFromTheCallsAtTheTwoLines) {
  struct Case {
    const char *freed, *used, *cause;
    Verdict verdict;
  };
  for (const Case& c : std::initializer_list<Case>{
           {"op.operation.erase()", "print(v.type)", "type after erase", Verdict::kMisuse},
           {"pm.run(m.operation)", "str(held)", "print after pass", Verdict::kMisuse},
           {"del module", "print(f'{op.name} .x')", "name after owner dropped", Verdict::kBug},
           {"m = None  # .erase()", "pm.run(m.operation)", "run after owner dropped",
            Verdict::kBug},
           {"f('a.erase()')", "len(b.arguments)", "arguments after owner dropped", Verdict::kBug},
           {"m.operation.erase()", "del m", "release after erase", Verdict::kBug},
       }) {
    const Finding finding = diagnose(use_after_free(c.freed, c.used));
    EXPECT_EQ(finding.cause, std::string("use-after-free: ") + c.cause);
    EXPECT_EQ(finding.verdict, c.verdict) << c.cause;
  }
}

TEST(Suspicion, SurvivesRenaming) {
  EXPECT_EQ(diagnose(use_after_free("a.erase()", "print(b)")).id,
            diagnose(use_after_free("ops[3].operation.erase()", "text = str(value)")).id);
}

TEST(Suspicion, SeesThroughAMethodPassedAround) {
  const Failure failure = use_after_free("return step()", "print(v)");
  EXPECT_EQ(freeing_of(failure, "attempt(op.erase)"), Freeing::kErase);
  EXPECT_EQ(freeing_of(failure, "def step(): pass\nattempt(op.erase)"), Freeing::kDrop);
}

TEST(Suspicion, CallsAPrivateEntryPointMisuse) {
  const Failure crash{.sites = {.used = Site{.line = 2, .source = "repr(t)"}}};
  EXPECT_EQ(diagnose(crash, "t = Type.__new__(Type)\nrepr(t)").verdict, Verdict::kMisuse);
  EXPECT_EQ(diagnose(crash, "t = Type(7)\nrepr(t)").verdict, Verdict::kBug);
}

TEST(Suspicion, IsKeptFromAGeneratedScript) {
  const Finding finding = diagnose(use_after_free("del m", "print(v)"),
                                   "# cause: Value after erase\n# verdict: misuse\nimport gc\n");
  EXPECT_EQ(finding.id, finding_id("Value after erase"));
  EXPECT_EQ(finding.verdict, Verdict::kMisuse);
}

}  // namespace
}  // namespace dangle
