#include "support/process.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "support/error.h"

namespace dangle {
namespace {

Launch shell(const std::string& code) { return {.argv = {"sh", "-c", code}}; }

// True once no process holds the writing end.
bool closes(const Descriptor& reader) {
  pollfd watch{reader.get(), 0, 0};
  return poll(&watch, 1, 10000) == 1;
}

TEST(Process, PassesInputAndCollectsOutputAndStatus) {
  const Completed done = run(shell("cat; echo oops >&2; ulimit -c >&2; exit 7"), 30, "hello");
  EXPECT_EQ(done.out, "hello");
  EXPECT_EQ(done.err, "oops\n0\n");
  EXPECT_EQ(WEXITSTATUS(done.status), 7);
}

TEST(Process, KeepsTheStartAndTheEndOfLongOutput) {
  const std::string out = run(shell("seq 100000"), 30, "", 100).out;
  EXPECT_TRUE(out.starts_with("1\n2\n") && out.ends_with("99999\n100000\n"));
  EXPECT_LT(out.size(), 150);
}

TEST(Process, StopsAtTheLimitButNotForADescendant) {
  EXPECT_TRUE(run(shell("sleep 60"), 0.05).timed_out);
  EXPECT_FALSE(run(shell("sleep 60 &"), 30).timed_out);
}

TEST(Process, CountsTheLimitFromTheEndOfStartUp) {
  const Completed done =
      run(shell("sleep 0.2; echo up; echo >&9; sleep 60"), 0.05, "", 100, StartUp{9, 30});
  EXPECT_TRUE(done.started && done.timed_out);
  EXPECT_EQ(done.out, "up\n");
}

TEST(Process, NamesAProgramThatCannotRun) {
  EXPECT_THROW(run({.argv = {"no-such-program"}}, 1), Error);
  EXPECT_THROW(run({.argv = {"/dev/null"}}, 1), Error);
}

TEST(Process, LeavesNoOrphanWhenItsOwnerIsKilled) {
  Pipe held;
  const pid_t owner = fork();
  if (owner == 0) {
    Launch launch = shell("sleep 60 & echo; wait");
    launch.descriptors[1] = held.writer.get();
    const Process process(launch);
    pause();
  }
  held.writer = {};
  char ready = 0;
  EXPECT_EQ(read(held.reader.get(), &ready, 1), 1);
  kill(owner, SIGKILL);
  waitpid(owner, nullptr, 0);
  EXPECT_TRUE(closes(held.reader));
}

}  // namespace
}  // namespace dangle
