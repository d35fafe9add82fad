// Runs the programs of planted_faults.cpp under the fence, as a worker would be.
#include <gtest/gtest.h>

#include "support/home.h"
#include "worker/detectors.h"

namespace dangle {
namespace {

struct Seen {
  int status;
  std::optional<Failure> failure;
  std::vector<std::string> degraded;
};

Seen run_armed(Launch launch, Memory memory = Memory::kGuard) {
  const ScratchFolder reports;
  arm_worker(launch.environment, {}, memory, reports.path() / "with space");
  const Completed done = run(launch, 60);
  const fs::path folder = reports.path() / "with space";
  Seen seen{done.status, collect_failure(folder, done.status, done.err, true),
            degradations(folder)};
  EXPECT_FALSE(collect_failure(folder, 0, "", false)) << "a report was left behind";
  return seen;
}

class Fence : public testing::TestWithParam<std::string> {
 protected:
  static Seen planted(const std::string& name, Memory memory = Memory::kGuard) {
    Launch launch{.argv = {package_folder() / "native" / "planted_faults", name,
                           GetParam() == "batched" ? "1" : "0"}};
    if (GetParam() == "exact_on_old_linux") launch.environment["DANGLE_FENCE_MPROTECT"] = "1";
    return run_armed(launch, memory);
  }
};

void expect_steps(const Seen& seen, Kind kind) {
  ASSERT_TRUE(seen.failure);
  EXPECT_EQ(name_of(seen.failure->kind), name_of(kind));
  const Sites& sites = seen.failure->sites;
  ASSERT_TRUE(sites.allocated && sites.freed && sites.used);
  EXPECT_EQ(sites.allocated->step, 1);
  EXPECT_EQ(sites.freed->step, 2);
  EXPECT_EQ(sites.used->step, 3);
}

TEST_P(Fence, NamesTheStepsOfAUseAfterFreeFromEveryAllocationFunction) {
  for (const char* name :
       {"malloc", "calloc", "large", "realloc", "aligned_alloc", "valloc", "strdup", "new",
        "new_array", "new_aligned", "code", "own_handler", "in_thread"}) {
    SCOPED_TRACE(name);
    expect_steps(planted(name), Kind::kUseAfterFree);
  }
}

TEST_P(Fence, CatchesADoubleFree) { expect_steps(planted("double_free"), Kind::kDoubleFree); }

TEST_P(Fence, NamesNativeFunctions) {
  const Sites sites = planted("malloc").failure.value().sites;
  EXPECT_NE(sites.used->frames.at(0).find("touch(void const*)"), std::string::npos);
  if (GetParam() == "batched") return;
  EXPECT_NE(sites.freed->frames.at(0).find("read_after("), std::string::npos);
  EXPECT_TRUE(sites.freed->frames.at(3).starts_with("main ("));
}

TEST_P(Fence, ReportsOtherFaultsWithTheirStep) {
  const std::vector<std::tuple<std::string, Kind, std::string>> faults{
      {"within_step", Kind::kUseAfterFree, "freed"},
      {"uninitialized", Kind::kUninitialized, "never set"},
      {"unset_length", Kind::kUninitialized, "length that was never set"},
      {"null", Kind::kCrash, "null pointer"},
      {"overflow", Kind::kCrash, "stack overflow"},
      {"abort", Kind::kAbort, "SIGABRT"}};
  for (const auto& [name, kind, words] : faults) {
    const Failure failure = planted(name).failure.value();
    EXPECT_EQ(name_of(failure.kind), name_of(kind)) << name;
    EXPECT_NE(failure.detail.find(words), std::string::npos) << failure.detail;
    EXPECT_EQ(failure.sites.used.value().step, 1) << name;
  }
}

TEST_P(Fence, LeavesCorrectProgramsAlone) {
  for (const char* name : {"contracts", "handled_fault", "threads_and_forks", "many_programs"}) {
    const Seen seen = planted(name);
    EXPECT_EQ(seen.status, 0) << name;
    EXPECT_FALSE(seen.failure) << name;
    EXPECT_TRUE(seen.degraded.empty()) << name;
  }
}

TEST_P(Fence, SaysSoWhenItRunsOutOfMappings) {
  if (GetParam() == "exact") GTEST_SKIP() << "guard pages need no mappings";
  const Seen seen = planted("scattered");
  EXPECT_EQ(seen.status, 0);
  EXPECT_EQ(seen.degraded.size(), 1);
}

TEST_P(Fence, OnlyWatchesInTheOtherModes) {
  EXPECT_FALSE(planted("malloc", Memory::kReuse).failure);
  EXPECT_EQ(planted("null", Memory::kPlain).failure.value().sites.used.value().step, 1);
}

INSTANTIATE_TEST_SUITE_P(Modes, Fence, testing::Values("batched", "exact", "exact_on_old_linux"),
                         [](const auto& mode) { return mode.param; });

Seen run_python(const std::string& code, Memory memory = Memory::kGuard) {
  return run_armed({.argv = {own_python(), "-c", "import ctypes; c = ctypes.PyDLL(None)\n" + code}},
                   memory);
}

TEST(FenceInPython, CoversPythonObjects) {
  for (const std::string use : {"c.Py_IncRef(address)", "c.PyObject_IsTrue(address)"}) {
    for (const std::string batched : {"0", "1"}) {
      SCOPED_TRACE(use + batched);
      expect_steps(run_python("c.dangle_fence_begin(" + batched + "); c.dangle_fence_step(1)\n" +
                              "thing = set(); address = ctypes.c_void_p(id(thing))\n"
                              "c.dangle_fence_step(2); del thing; c.dangle_fence_step(3)\n" +
                              use + "; c.dangle_fence_end()"),
                   Kind::kUseAfterFree);
    }
  }
}

TEST(FenceInPython, CountsCallSites) {
  EXPECT_EQ(
      run_python("counters = (ctypes.c_ubyte * 256)(); c.dangle_fence_count_sites(counters, 256)\n"
                 "set(); assert not any(counters)\n"
                 "c.dangle_fence_begin(1); set(); c.dangle_fence_end(); assert any(counters)")
          .status,
      0);
}

TEST(FenceInPython, ReuseHandsBackEveryAddressInTurn) {
  const std::string code =
      "c.malloc.restype = ctypes.c_void_p; c.dangle_fence_begin(1)\n"
      "old = [c.malloc(200) for _ in range(100)]\n"
      "for address in old[::-1]: c.free(ctypes.c_void_p(address))\n"
      "new = [c.malloc(200) for _ in range(50)]\n"
      "order = [old.index(address) for address in new]; assert order == sorted(order)";
  EXPECT_EQ(run_python(code, Memory::kReuse).status, 0);
  EXPECT_NE(run_python(code, Memory::kPlain).status, 0);
}

}  // namespace
}  // namespace dangle
