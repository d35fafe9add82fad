// safe_mlir_helper: answers one program's requests, and reports its own crash or overrun.
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "helper/tasks.h"

namespace safe_mlir::helper {
namespace {

using core::kHelperSocket;
using core::Verdict;

constexpr long kBaseMemoryKiB = 2L << 20;
constexpr long kMemoryPerRequestByte = 200;
constexpr long kMostDescriptors = 1L << 16;

// Of the task in progress, for the signal handlers. The deadline is 0 between tasks.
std::atomic<double> deadline = 0;
std::atomic<long> memoryLimitKiB = 0;
// Used up before the fork in main(), mostly by loading MLIR.
double cpuSecondsAtStart = 0;

double cpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return cpuSecondsAtStart + now.tv_sec + (now.tv_nsec * 1e-9);
}

long peakMemoryKiB() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void reply(Verdict verdict, std::string_view answer = {}) {
  const core::Reply head{verdict, getpid(), cpuSeconds(), answer.size()};
  if (!core::sendAll(kHelperSocket, core::bytesOf(head)) || !core::sendAll(kHelperSocket, answer)) {
    _exit(0);
  }
}

// Between tasks there is nobody to tell, and the next request would take it for its own verdict.
[[noreturn]] void giveUp(Verdict verdict) {
  if (deadline != 0) reply(verdict);
  _exit(0);
}

void onTick(int /*signal*/) {
  pollfd socket{.fd = kHelperSocket, .events = POLLRDHUP};
  if (poll(&socket, 1, 0) > 0) _exit(0);
  if (deadline != 0 && (cpuSeconds() > deadline || peakMemoryKiB() > memoryLimitKiB)) {
    giveUp(Verdict::Exhausted);
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void watchSelf() {
  static std::array<char, size_t{1} << 16> spareStack;
  const stack_t stack{.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP}) {
    handle(signal, [](int) { giveUp(Verdict::Crashed); });
  }
  std::atexit([] { giveUp(Verdict::Crashed); });
  handle(SIGALRM, [](int) { giveUp(Verdict::Exhausted); });
  handle(SIGPROF, onTick);
  const timeval period{.tv_usec = 50'000};
  const itimerval ticks{period, period};
  setitimer(ITIMER_PROF, &ticks, nullptr);
  // It starts with every signal blocked. One that came meanwhile was meant for the program.
  for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGTSTP}) std::signal(signal, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void closeInheritedDescriptors() {
  if (syscall(SYS_close_range, kHelperSocket + 1, ~0U, 0) == 0) return;
  // Linux before 5.9 lacks that call, and some sandboxes refuse it.
  const long end = std::min(sysconf(_SC_OPEN_MAX), kMostDescriptors);
  for (int descriptor = kHelperSocket + 1; descriptor < end; ++descriptor) close(descriptor);
}

void receive(void* destination, size_t size) {
  if (!core::receiveAll(kHelperSocket, destination, size)) _exit(0);
}

void serveOne() {
  core::Request request{};
  receive(&request, sizeof request);
  std::vector<std::string> parts(request.parts);
  long bytes = 0;
  for (std::string& part : parts) {
    uint64_t size = 0;
    receive(&size, sizeof size);
    part.resize(size);
    receive(part.data(), size);
    bytes += size;
  }
  // A later deadline says that the work is known to be big.
  const long scale = std::max(1L, static_cast<long>(request.deadline / 60));
  memoryLimitKiB =
      std::max(peakMemoryKiB(), (scale * kBaseMemoryKiB) + (bytes * kMemoryPerRequestByte / 1024));
  deadline = cpuSeconds() + request.deadline;
  alarm(static_cast<unsigned>(core::kRealTimeFactor * request.deadline) + 1);
  core::Answer answer;
  const Verdict verdict = perform(request, parts, answer);
  alarm(0);
  deadline = 0;
  reply(verdict, core::pack(answer));
}

}  // namespace
}  // namespace safe_mlir::helper

int main() {
  using namespace safe_mlir::helper;
  if (struct stat status{}; fstat(kHelperSocket, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("safe_mlir_helper is started by safe_mlir, and is of no use by itself\n", stderr);
    return 2;
  }
  // It must hold nothing of the program's: no pipe, no folder, and no place among its children.
  closeInheritedDescriptors();
  // A sandbox may refuse this. The helper then stays in the program's group, and ignores Ctrl-C.
  setsid();
  cpuSecondsAtStart = cpuSeconds();
  if (chdir("/") != 0 || fork() != 0) _exit(0);
  watchSelf();
  reply(Verdict::Passed);
  while (true) serveOne();
}
