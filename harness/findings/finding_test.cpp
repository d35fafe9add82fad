#include "findings/finding.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <set>

#include "findings/lock.h"
#include "findings/summary.h"
#include "support/error.h"

namespace {

std::vector<std::filesystem::path>* synced = nullptr;

}  // namespace

// Takes the place of libc's, to see what is synced under which name.
extern "C" int fsync(int descriptor) {
  if (synced)
    synced->push_back(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor)));
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}

namespace dangle {
namespace {

// Every file and field tells which version it belongs to.
Finding version(int number, const std::string& id = "block-after-erase") {
  Finding finding{.id = id, .cause = "Block after erase", .title = "A title"};
  finding.hits = number;
  finding.script = finding.program = finding.failure.log = std::to_string(number);
  return finding;
}

ino_t inode(const fs::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status.st_ino;
}

[[noreturn]] void write_forever(const fs::path& out, int round) {
  for (int number = 1;; ++number) {
    save_finding(out, version(number));
    save_finding(out, version(number, "round-" + std::to_string(round)));
    save_summary(out, {.programs = static_cast<uint64_t>(number)});
  }
}

}  // namespace

TEST(Finding, IdsAreStableDistinctAndSafe) {
  EXPECT_EQ(finding_id("a"), "a-e40c292c");  // The published FNV-1a test vector.
  EXPECT_TRUE(finding_id("../Value after erase()").starts_with("value-after-erase-"));
  EXPECT_NE(finding_id(std::string(999, 'a') + "1"), finding_id(std::string(999, 'a') + "2"));
  EXPECT_LT(finding_id(std::string(999, 'a')).size(), 70U);
}

TEST(Finding, SurvivesSavingAndLoading) {
  const ScratchFolder out;
  Finding saved = version(3);
  saved.title = "bad \xff byte";
  saved.verdict = Verdict::kMisuse;
  saved.status = Status::kBackAgain;
  saved.failure.kind = Kind::kStaleHandle;
  saved.failure.sites.freed = Site{"a.py", 2, "op.erase()", {"free", "erase"}, "test_a", 4};
  saved.runs = 5;
  saved.failures = 4;
  saved.target = "pass_fuzzer";
  saved.input = std::string("\0\xff", 2);
  save_finding(out.path(), saved);

  const Finding loaded = load_findings(out.path()).at(0);
  EXPECT_EQ(loaded.title, "bad \\xff byte");
  EXPECT_EQ(describe(loaded), describe(saved));
  EXPECT_EQ(loaded.status, saved.status);
  EXPECT_EQ(loaded.input, saved.input);
  EXPECT_EQ(loaded.failure.sites.freed->frames, saved.failure.sites.freed->frames);
  EXPECT_EQ(loaded.failure.sites.freed->step, 4);
  EXPECT_FALSE(loaded.failure.sites.used);
  EXPECT_NE(read_file(out.path() / "findings" / saved.id / "finding.json").find("\"flaky\": true"),
            std::string::npos);
}

TEST(Finding, AnUpdateTouchesOnlyWhatChangedAndKeepsOtherFiles) {
  const ScratchFolder out;
  Finding finding = version(1);
  const fs::path folder = out.path() / "findings" / finding.id;
  save_finding(out.path(), finding);
  write_file(folder / "notes.txt", "mine");
  const ino_t script = inode(folder / "repro.py");
  finding.hits = 9;
  save_finding(out.path(), finding);
  EXPECT_EQ(inode(folder / "repro.py"), script);
  EXPECT_EQ(load_finding(folder).hits, 9U);

  finding.script = "shorter";
  finding.program.clear();
  save_finding(out.path(), finding);
  EXPECT_EQ(load_finding(folder).script, "shorter");
  EXPECT_FALSE(fs::exists(folder / "program.txt"));
  EXPECT_EQ(read_file(folder / "notes.txt"), "mine");
}

TEST(Finding, IsOnDiskBeforeItGetsItsName) {
  const ScratchFolder scratch;
  const fs::path out = fs::canonical(scratch.path());
  for (const int number : {1, 2}) {  // A new finding, then an update.
    std::vector<fs::path> order;
    synced = &order;
    save_finding(out, version(number));
    synced = nullptr;
    const auto named = std::ranges::find(order, out / "findings");
    ASSERT_NE(named, order.end());
    std::set<std::string> in_draft;
    for (auto path = order.begin(); path != named; ++path)
      if (path->parent_path().extension() == ".tmp") in_draft.insert(path->filename());
    EXPECT_EQ(in_draft, (std::set<std::string>{"finding.json", "log.txt", "program.txt",
                                               "report.md", "repro.py"}));
  }
}

TEST(Finding, WhatIsDamagedIsSetAsideAndKept) {
  const ScratchFolder scratch;
  const fs::path& out = scratch.path();
  save_finding(out, version(1, "sound"));
  for (const std::string copy : {"cut", "cut.2"}) {
    save_finding(out, version(2, "cut"));
    fs::resize_file(out / "findings/cut/finding.json", 40);
    EXPECT_EQ(load_findings(out).size(), 1U);
    EXPECT_EQ(read_file(out / "damaged" / copy / "repro.py"), "2");
  }
  write_file(out / "summary.json", "");
  EXPECT_FALSE(load_summary(out));
  EXPECT_EQ(set_aside_in(out).size(), 3U);

  write_file(out / "findings/sound/finding.json", R"({"format": 2})");
  EXPECT_THROW(load_findings(out), Error);
  EXPECT_TRUE(fs::exists(out / "findings/sound"));
}

TEST(Finding, ShowsMoreFramesWhereThePythonLinesSayLittle) {
  Finding finding{.id = "id", .title = "use-after-free: Grid: owner dropped"};
  finding.failure.kind = Kind::kUseAfterFree;
  finding.bug_class = BugClass::kLifetime;
  const std::vector<std::string> frames = {"free (libc.so.6+0x1)", "a() (m.so+0x1)",
                                           "b() (m.so+0x2)", "c() (m.so+0x3)",
                                           "PyObject_Call (python3.12+0x4)"};
  finding.failure.sites = {Site{"a.py", 1, "make()", frames}, Site{"a.py", 2, "  drop()", frames},
                           Site{.frames = frames}};
  EXPECT_EQ(describe(finding), R"(bug: Grid: owner dropped
  use-after-free, class lifetime, origin own
  not replayed, id id
  allocated  a.py:1  make()
  freed      a.py:2  drop()
               in a
               from c
  used       in a
               from b
               from c
)");
}

TEST(Finding, KillsAtRandomMomentsLoseAndMixNothing) {
  const ScratchFolder out;
  save_finding(out.path(), version(0));
  save_summary(out.path(), {});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  size_t known = 1;
  for (int round = 0; round < 50; ++round) {
    const pid_t writer = fork();
    ASSERT_GE(writer, 0);
    if (writer == 0) [&]() noexcept { write_forever(out.path(), round); }();
    usleep(random() % 8000);
    kill(writer, SIGKILL);
    int status = 0;
    waitpid(writer, &status, 0);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);

    const std::vector<Finding> findings = load_findings(out.path());
    ASSERT_GE(findings.size(), known);
    known = findings.size();
    for (const Finding& finding : findings)
      ASSERT_EQ(finding.script + finding.program + finding.failure.log,
                std::to_string(finding.hits) + finding.script + finding.script);
    ASSERT_TRUE(load_summary(out.path()));
  }
  const FolderLock lock(out.path());
  for (const auto& entry : fs::recursive_directory_iterator(out.path()))
    EXPECT_NE(entry.path().extension(), ".tmp") << entry.path();
}

TEST(FolderLock, AdmitsOneWriterAtATime) {
  const ScratchFolder scratch;
  const fs::path out = scratch.path() / "new" / "out";
  {
    const FolderLock first(out);
    EXPECT_THROW(FolderLock{out}, Error);
  }
  EXPECT_NO_THROW(FolderLock{out});
  EXPECT_THROW(FolderLock{out / ".lock" / "below a file"}, Error);
}

}  // namespace dangle
