// Forks, and learns through a pipe whether the child got to the end.
#include "core/rehearsal.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "core/context.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"

namespace safe_mlir::core {
namespace {

// The dialects of everyday IR, for which a fork would cost more than the work does.
constexpr std::array<std::string_view, 12> kTrustedDialects{
    "affine", "arith", "bufferization", "builtin", "cf",  "func",
    "llvm",   "math",  "memref",        "pdl",     "scf", "tensor"};

[[noreturn]] void perform(llvm::function_ref<void()> work, int report) noexcept {
  // A crash here is an answer: it must reach no crash handler and leave no core file.
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGINT}) {
    std::signal(signal, SIG_DFL);
  }
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the real run throws it again.
  }
  _exit(write(report, "", 1) == 1 ? 0 : 1);
}

}  // namespace

bool survivesRehearsal(MlirContext context, llvm::function_ref<void()> work) {
  // A child has none of its parent's worker threads.
  const Context::SingleThreaded alone(*Context::find(context));
  std::array<int, 2> ends{-1, -1};
  const llvm::scope_exit closeEnds([&] { std::ranges::for_each(ends, close); });
  const pid_t child = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork a rehearsal");
  if (child == 0) perform(work, ends[1]);
  // The exit status is lost if the program ignores SIGCHLD, but the wait still lasts.
  llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
  char finished = 0;
  return read(ends[0], &finished, 1) == 1;
}

bool isTrustedDialect(std::string_view name) {
  return std::ranges::find(kTrustedDialects, name) != kTrustedDialects.end();
}

}  // namespace safe_mlir::core
