// dangle-confine [OPTION VALUE]... [-- COMMAND...]
//
// Restricts itself and then becomes the command, which so keeps its process id and wait status.
// With no command it only shows whether the restrictions can be applied. As the first process of a
// pid namespace it runs the command in a child, and exits with 128 + N if that dies of signal N.
//
//   --file-bytes N     the largest file that can be written
//   --preload LIST     the command's LD_PRELOAD
//   --landlock VERSION apply that version of Landlock, if above 0, and the seccomp filter
//   --read PATH        with Landlock; may be repeated
//   --write PATH       with Landlock; may be repeated
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "sandbox/launcher/call_filter.h"
#include "sandbox/launcher/checked.h"
#include "sandbox/launcher/landlock.h"

namespace dangle {
namespace {

constexpr int kCannotStart = 127;
constexpr int kLastInherited = 9;  // Descriptors up to this one reach the command.
constexpr rlim_t kMaxNewThreads = 8192;

struct Request {
  rlim_t file_bytes = RLIM_INFINITY;
  std::string preload;
  std::optional<int> landlock;
  std::vector<std::string> readable, writable;
  char** command = nullptr;
};

// By hand, because every replay pays for this program's start.
Request parse(char** word) {
  Request request;
  for (; *word != nullptr && std::string_view(*word) != "--"; word += 2) {
    const std::string option = word[0];
    const char* const value = word[1];
    if (value == nullptr) throw std::invalid_argument(option + " needs a value");
    if (option == "--file-bytes") {
      request.file_bytes = std::stoull(value);
    } else if (option == "--preload") {
      request.preload = value;
    } else if (option == "--landlock") {
      request.landlock = std::stoi(value);
    } else if (option == "--read") {
      request.readable.emplace_back(value);
    } else if (option == "--write") {
      request.writable.emplace_back(value);
    } else {
      throw std::invalid_argument("unknown option " + option);
    }
  }
  if (*word != nullptr && word[1] != nullptr) request.command = word + 1;
  return request;
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "cannot read a resource limit");
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  checked(setrlimit(resource, &limit), "cannot lower a resource limit");
}

// Stops a fork bomb that outruns the watchdog. The limit counts every thread of the user, so it
// starts from the number on the machine. The kernel exempts root.
void limit_threads() {
  std::ifstream load("/proc/loadavg");  // Such as "0.1 0.2 0.3 2/345 6789", for 345 threads.
  rlim_t threads = 0;
  if (load.ignore(100, '/') >> threads) lower_limit(RLIMIT_NPROC, threads + kMaxNewThreads);
}

// Whatever started dangle may have left it open files and sockets.
void close_other_descriptors_on_exec() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor > kLastInherited) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
}

// For good: with no_new_privs, not even root regains a capability by exec.
void drop_privileges() {
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up new privileges");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  checked(syscall(SYS_capset, &header, none.data()), "cannot drop capabilities");
}

// Process 1 ignores most signals, so the command must not be it. Bubblewrap's own stand-in would
// do, but nobody waits for that, and so the command's CPU time would be lost. Returns in the child.
void stay_behind_as_first_process() {
  const pid_t child = fork();
  checked(child, "cannot start the command");
  if (child == 0) return;
  int status = 0;
  for (pid_t ended = 0; ended != child;) checked(ended = wait(&status), "cannot wait");
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

void enter(const Request& request) {
  if (getpid() == 1) stay_behind_as_first_process();
  lower_limit(RLIMIT_FSIZE, request.file_bytes);
  limit_threads();
  close_other_descriptors_on_exec();
  // Orphans become the command's children, where the watchdog still finds them.
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "cannot adopt orphans");
  if (request.landlock) {
    drop_privileges();
    if (*request.landlock > 0) {
      enter_landlock(*request.landlock, request.readable, request.writable);
    }
    install_call_filter(*request.landlock);
  }
  if (request.command == nullptr) return;
  if (!request.preload.empty()) {
    checked(setenv("LD_PRELOAD", request.preload.c_str(), 1), "cannot set LD_PRELOAD");
  }
  const std::string failure = std::string("cannot run ") + request.command[0];
  checked(execvp(request.command[0], request.command), failure);
}

}  // namespace
}  // namespace dangle

int main(int /*count*/, char** words) {
  try {
    dangle::enter(dangle::parse(words + 1));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dangle-confine: %s\n", error.what());
    return dangle::kCannotStart;
  }
}
