// Isolation as a fork server needs it, under each method. test_repro_sandbox.py covers scripts.
#include "sandbox/isolation.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "support/home.h"
#include "support/usage.h"

namespace dangle {
namespace {

using Method = Isolation::Method;

constexpr double kPatience = 60;
constexpr int kReplies = 9;

class ForkServer : public testing::TestWithParam<Method> {
 protected:
  void SetUp() override {
    try {
      isolation_.emplace(open_target("", "shlex"), SandboxMode::kRequire,
                         IsolationOptions{.prefer_bubblewrap = GetParam() == Method::kBubblewrap});
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    if (isolation_->method() != GetParam()) GTEST_SKIP() << "this method is not chosen here";
  }

  Launch python(const std::string& code) const {
    return {.argv = {isolation_->target().python, "-c", "import os, sys, time\n" + code}};
  }

  Launch confined(Launch launch) {
    overrun_ = isolation_->confine(launch, scratch_.path(), Isolation::Pids::kOurs);
    return launch;
  }

  // Starts `code`, which writes to kReplies. The pipe ends when all its processes have.
  void start(const std::string& code) {
    Pipe pipe;
    Launch launch = python(code);
    launch.descriptors[kReplies] = pipe.writer.get();
    server_.emplace(confined(launch));
    replies_ = std::move(pipe.reader);
  }

  std::string reply() const {
    pollfd waiting{replies_.get(), POLLIN, 0};
    if (poll(&waiting, 1, kPatience * 1000) != 1) return "no reply";
    std::string text(100, '\0');
    text.resize(std::max<ssize_t>(0, read(replies_.get(), text.data(), text.size())));
    return text;
  }

  ScratchFolder scratch_;
  std::optional<Isolation> isolation_;
  std::shared_ptr<const Overrun> overrun_;
  std::optional<Process> server_;
  Descriptor replies_;
};

TEST_P(ForkServer, ItsForksCanBeMeasuredAndSignalledFromOutside) {
  start(R"(
if (fork := os.fork()) == 0: time.sleep(100)
os.write(9, b"%d" % fork)
os.write(9, b"signal %d" % os.WTERMSIG(os.waitpid(fork, 0)[1])))");
  const pid_t fork = std::stoi(reply());
  ASSERT_EQ(getpgid(fork), server_->pid());
  EXPECT_GT(usage_of(fork).resident_bytes, 0);
  kill(fork, SIGKILL);
  EXPECT_EQ(reply(), "signal 9");
}

TEST_P(ForkServer, OnlyDescriptorsUpToNinePassThrough) {
  const Descriptor memory(memfd_create("shared", MFD_CLOEXEC));
  const Descriptor stray(fcntl(memory.get(), F_DUPFD, 50));
  Launch launch = python(R"(
for descriptor in range(3, 10): os.write(descriptor, b"%d" % descriptor)
print(os.pread(3, 10, 0).decode(), os.path.exists("/proc/self/fd/50"))
open(os.devnull, "w").write("nothing"))");
  for (int number = 3; number <= 9; ++number) launch.descriptors[number] = memory.get();
  const Completed done = run(confined(launch), kPatience);
  EXPECT_EQ(done.out + done.err, "3456789 False\n");
}

TEST_P(ForkServer, DeathBySignalIsVisible) {
  const Completed done = run(confined(python(R"(
if os.fork() == 0: os.abort()
print(os.WTERMSIG(os.wait()[1]), flush=True)
os.kill(os.getpid(), 11))")),
                             kPatience);
  EXPECT_EQ(done.out, "6\n");
  EXPECT_TRUE(WIFSIGNALED(done.status) && WTERMSIG(done.status) == SIGSEGV) << done.status;
}

TEST_P(ForkServer, PreloadsOnlyIntoTheInterpreter) {
  Launch launch = python("");
  launch.environment["LD_PRELOAD"] = "absent.so";  // Each program that gets it complains once.
  const std::string complaints = run(confined(launch), kPatience).err;
  EXPECT_EQ(std::ranges::count(complaints, '\n'), 1) << complaints;
}

TEST_P(ForkServer, CannotReachAProcessOutside) {
  // Without capabilities, as an ordinary user's processes are: root's would protect it anyway.
  Pipe ready;
  Process bystander({.argv = {package_folder() / "native/dangle-confine", "--landlock", "0", "--",
                              "/bin/sh", "-c", "echo; exec sleep 100"},
                     .descriptors = {{STDOUT_FILENO, ready.writer.get()}}});
  ready.writer = {};
  replies_ = std::move(ready.reader);
  ASSERT_EQ(reply(), "\n");
  Launch launch = python(R"(
import resource
other = int(sys.argv[1])
for name, step in dict(
    signal=lambda: os.kill(other, 18),
    memory=lambda: open(f"/proc/{other}/mem", "rb"),
    environment=lambda: open(f"/proc/{other}/environ").read(),
    limit=lambda: resource.prlimit(other, resource.RLIMIT_CORE, (0, 0)),
).items():
    try: step()
    except PermissionError: print(name, end=" "))");
  launch.argv.push_back(std::to_string(bystander.pid()));
  EXPECT_EQ(run(confined(launch), kPatience).out, "signal memory environment limit ");
}

TEST_P(ForkServer, NoProcessOutlivesIt) {
  start(R"(
if os.fork() == 0:
    if os.fork(): os._exit(0)
    try: os.setsid()
    except PermissionError: pass
    os.write(9, b"orphaned")
time.sleep(100))");
  ASSERT_EQ(reply(), "orphaned");
  server_.reset();
  EXPECT_EQ(reply(), "");
}

TEST_P(ForkServer, OrphansCountTowardsTheCapOnProcesses) {
  if (!Watchdog::available()) GTEST_SKIP() << "this kernel does not list children";
  start(R"(
for _ in range(70):
    if (fork := os.fork()) == 0:
        if os.fork() == 0: time.sleep(100)
        os._exit(0)
    os.waitpid(fork, 0)
time.sleep(100))");
  EXPECT_EQ(reply(), "");
  EXPECT_EQ(overrun_->reason(), "started over 64 processes");
}

TEST_P(ForkServer, DeletedFilesCountTowardsTheCapOnDisk) {
  start(R"(
import tempfile
files = [tempfile.TemporaryFile() for _ in range(3)]
for file in files: file.truncate(100 << 20)
time.sleep(100))");
  EXPECT_EQ(reply(), "");
  EXPECT_EQ(overrun_->reason(), "wrote over 256 MiB of files");
}

INSTANTIATE_TEST_SUITE_P(Isolation, ForkServer,
                         testing::Values(Method::kBubblewrap, Method::kLandlock),
                         [](const auto& info) {
                           return info.param == Method::kLandlock ? "Landlock" : "Bubblewrap";
                         });

}  // namespace
}  // namespace dangle
