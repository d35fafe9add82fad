// What the model suspects, and what it calls a broken promise.
#include "profiles/mlir/model.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "ownership/advisor.h"
#include "program/mutate.h"
#include "program/testing.h"
#include "program/text.h"

namespace dangle {
namespace {

const Catalogue catalogue = small_catalogue();

// Plays the binding: every step but the last returns, and there is one object for each op.
class Story {
 public:
  explicit Story(const std::string& steps)
      : program_(parse_program(catalogue,
                               "dangle-program 1\nctx = context.new\nm = module.parse context=ctx\n"
                               "a = module.child module=m index=0\n"
                               "b = module.child module=m index=1\n" +
                                   steps)) {
    for (size_t i = 0; i + 1 < program_.size(); ++i) {
      model_.forecast(program_[i]);
      EXPECT_FALSE(model_.record(program_[i], {.object = object(i)}));
    }
  }

  const void* object(size_t step) const { return &program_[step]; }

  Suspect suspect() {
    return std::ranges::min(model_.forecast(program_.back()).suspects, {}, &Suspect::rank);
  }

  std::string ends(const Observation& seen) {
    model_.forecast(program_.back());
    const std::optional<Violation> violation = model_.record(program_.back(), seen);
    return violation ? std::string(violation->kind) + ": " + violation->cause->cause() : "fine";
  }

 private:
  Program program_;
  Model model_{catalogue};
};

TEST(Model, NamesWhatFreedAndWhatUsed) {
  struct Row {
    std::string steps, cause;
    bool misuse;
  };
  for (const Row& row : std::vector<Row>{
           {"op.erase op=b\nshow value=b", "Operation after erase", true},
           {"v = op.result op=a\nop.erase op=b\nop.erase op=a\nshow value=v", "Value after erase",
            true},
           {"context.clear context=ctx\nshow value=a", "Operation after live map cleared", true},
           {"drop value=m\nshow value=a", "child after Module dropped", false},
           {"drop value=ctx\nshow value=a", "IR after Context dropped", false},
           {"op.erase op=a", "erase of an op that is still used", false},
           {"op.detach op=a\ndrop value=a", "drop of IR that other IR still uses", false},
           {"top = module.operation module=m\nop.erase op=top", "erase of a Module's own op",
            false},
           {"top = module.operation module=m\nbody = module.body module=m\n"
            "block.append block=body op=top",
            "op put inside itself", false},
           {"op.detach op=b\ndrop value=m\nshow value=b", "show after op.detach", false}}) {
    const Suspect suspect = Story(row.steps).suspect();
    EXPECT_EQ(suspect.cause(), row.cause);
    EXPECT_EQ(suspect.misuse, row.misuse) << row.cause;
  }
}

TEST(Model, EachOracleFiresOnItsFaultAndOnlyThen) {
  const Observation refused{.returned = false, .refused = true};
  EXPECT_EQ(Story("op.name op=a").ends({.reading = "t.a"}), "fine");
  EXPECT_EQ(Story("op.name op=a").ends({.reading = "t.b"}), "wrong-result: IR changed by itself");
  EXPECT_EQ(Story("op.erase op=b\nop.name op=a").ends(refused),
            "stale-handle: live handle refused after erase");
  EXPECT_EQ(Story("op.erase op=b\nop.name op=b").ends(refused), "fine");
  EXPECT_EQ(Story("op.erase op=b\nop.name op=b").ends({.reading = "t.b"}),
            "stale-handle: Operation after erase");

  Story same("module.child module=m index=0"), twin("module.child module=m index=0");
  EXPECT_EQ(same.ends({.object = same.object(2)}), "fine");
  EXPECT_EQ(twin.ends({.object = twin.object(4)}), "wrong-result: identity lost");
  Story zombie("op.erase op=b\nmodule.operation module=m");
  EXPECT_EQ(zombie.ends({.object = zombie.object(3)}),
            "stale-handle: stale entry in the live map after erase");
}

TEST(Model, AdviceKeepsMutationsWellTypedAndMostlyClearOfKnownCauses) {
  const uint64_t known = hash_cause("erase of a Module's own op");
  int with_cause[2] = {};
  for (const bool is_known : {false, true}) {
    ModelAdvisor advisor(catalogue, true,
                         [&](uint64_t cause) { return is_known && cause == known; });
    Mutator mutator(catalogue, advisor);
    for (uint64_t seed = 0; seed < 1000; ++seed) {
      Random random(seed);
      const Program program = mutator.mutate(mutator.generate(random), random);
      ASSERT_TRUE(is_well_typed(catalogue, program)) << print_program(catalogue, program);
      Var own_op = kNoVar;
      for (const Step& step : program) {
        const std::string& name = catalogue.actions[step.action].name;
        if (name == "module.operation") own_op = step.result;
        with_cause[is_known] += name == "op.erase" && step.args[0] == own_op;
      }
    }
  }
  EXPECT_GT(with_cause[false], 100);
  EXPECT_LT(with_cause[true], with_cause[false] / 10);
}

}  // namespace
}  // namespace dangle
