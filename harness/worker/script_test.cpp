// These run against this build's safe_mlir: under the fence in one preset, under ASan in the other.
#include "worker/script.h"

#include <gtest/gtest.h>

#include "support/home.h"
#include "worker/script_forks.h"

namespace dangle {
namespace {

class Script : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(package_folder().parent_path() / "safe_mlir" / "ir.py"))
      GTEST_SKIP() << "safe_mlir is not part of this build";
  }
  static ScriptResult run(const std::string& source, double seconds = 30) {
    static const Target target = open_target("", "safe_mlir");
    return run_script(target, source, {.seconds = seconds, .name = "mine.py", .symbolize = false});
  }
};

TEST_F(Script, NamesTheThreeLines) {
  const ScriptResult result =
      run("import ctypes\r\n"
          "data = bytes(100)\r\n"
          "address = id(data); print('é')\r\n"
          "del data\r\n"
          "if True:\r\n"
          "    ctypes.string_at(address, 50)\r\n");
  const Failure failure = result.failure.value();
  EXPECT_EQ(failure.kind, Kind::kUseAfterFree);
  EXPECT_EQ(failure.sites.allocated.value().source, "data = bytes(100)");
  EXPECT_EQ(failure.sites.freed.value().line, 4);
  EXPECT_EQ(failure.sites.used.value().source, "ctypes.string_at(address, 50)");
  EXPECT_EQ(failure.sites.used->file, "mine.py");
  EXPECT_FALSE(failure.sites.freed->frames.empty());
  EXPECT_EQ(result.out, "é\n");
}

TEST_F(Script, CatchesAUseAtExit) {
  const ScriptResult result =
      run("import ctypes, functools\n"
          "data = bytes(100)\n"
          "class Late: __del__ = staticmethod(functools.partial(ctypes.string_at, id(data), 50))\n"
          "late = Late()\n"
          "del data\n");
  EXPECT_EQ(result.failure.value().sites.freed.value().line, 5);
}

TEST_F(Script, TellsAssertionsFromOtherExceptions) {
  const ScriptResult raised = run("\nraise KeyError('gone')");
  EXPECT_FALSE(raised.failure);
  EXPECT_EQ(std::tie(raised.exception, raised.message, raised.exception_line, raised.exit_code),
            std::make_tuple("KeyError", "'gone'", 2, 1));
  EXPECT_EQ(run("assert 1 == 2, 'note: no'").failure.value().kind, Kind::kWrongResult);
  const Failure leak = run("\n\nassert False, 'leak: two left'").failure.value();
  EXPECT_EQ(std::tie(leak.kind, leak.detail, leak.sites.used.value().line),
            std::make_tuple(Kind::kLeak, "two left", 3));
}

TEST_F(Script, ReportsAHangAndPassesACleanRun) {
  EXPECT_EQ(run("import time; time.sleep(60)", 0.2).failure.value().kind, Kind::kHang);
  const ScriptResult clean = run("from safe_mlir import ir\nir.Module.parse('', ir.Context())");
  EXPECT_FALSE(clean.failure);
  EXPECT_EQ(clean.exit_code, 0) << clean.err;
  EXPECT_TRUE(clean.degraded.empty());
}

TEST_F(Script, InAForkSeesNothingOfTheOneBefore) {
  const Target target = open_target("", "safe_mlir");
  ScriptForks forks(target, {.symbolize = false});
  const std::string use = "import ctypes\ndata = bytes(100)\nat = id(data)\ndel data\n";
  EXPECT_EQ(forks.run(use + "ctypes.string_at(at, 50)", 30).value().failure.value().kind,
            Kind::kUseAfterFree);
  EXPECT_EQ(forks.run("import os\nos.left = open('left', 'w')\n1 / 0", 30).value().exception,
            "ZeroDivisionError");
  const ScriptResult clean =
      forks.run("import os\nassert not hasattr(os, 'left') and not os.path.exists('left')", 30)
          .value();
  EXPECT_FALSE(clean.failure);
  EXPECT_EQ(std::tie(clean.exception, clean.exit_code), std::make_tuple("", 0));
  EXPECT_EQ(forks.run("import time\ntime.sleep(60)", 0.2).value().failure.value().kind,
            Kind::kHang);
}

TEST_F(Script, ThatKillsTheForkServerGivesNoResultAndTheNextOneRuns) {
  const Target target = open_target("", "safe_mlir");
  ScriptForks forks(target, {.symbolize = false});
  EXPECT_FALSE(forks.run("import os\nos.kill(os.getppid(), 9)", 30));
  EXPECT_EQ(forks.run("raise SystemExit(3)", 30).value().exit_code, 3);
}

}  // namespace
}  // namespace dangle
