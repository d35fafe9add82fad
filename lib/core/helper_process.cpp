// Starts the helper with posix_spawn, which copies no memory and runs no fork handlers.
#include "core/helper_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"

namespace safe_mlir::core {
namespace {

namespace fs = std::filesystem;

constexpr double kStartSeconds = 120;
// Clear of the standard streams, which the program may have closed, and of kHelperSocket.
constexpr int kLowestDescriptor = 10;

// The helper lies beside the extension module. A fuzz target has the core linked in, and lies
// beside python/ or in a folder that does.
std::string findHelper() {
  Dl_info info;
  link_map* self = nullptr;
  dladdr1(reinterpret_cast<void*>(&findHelper), &info, reinterpret_cast<void**>(&self),
          RTLD_DL_LINKMAP);
  std::error_code ignored;
  const fs::path folder =
      fs::canonical(*self->l_name ? self->l_name : "/proc/self/exe", ignored).parent_path();
  for (const char* place : {"python", "../python"}) {
    const fs::path helper = folder / place / "safe_mlir/_mlir_libs/safe_mlir_helper";
    if (fs::exists(helper, ignored)) return helper;
  }
  return folder / "safe_mlir_helper";
}

// Found as the library loads, since its path may be relative to a folder that the program leaves.
const std::string& helperPath = *new std::string(findHelper());

struct Connection {
  int socket = -1;
  ino_t inode = 0;
  double cpuSeconds = 0;

  // A program may close every descriptor, and then open something else under the same number.
  bool isOpen() const {
    struct stat status{};
    return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode;
  }
};

Connection connection;
HelperUsage usage;

// The helper exits when the last copy of the socket is closed.
void disconnect() {
  if (connection.isOpen()) close(connection.socket);
  connection = {};
}

[[noreturn]] void throwCannotStart(int error) {
  throw std::system_error(error, std::generic_category(), "cannot start " + helperPath);
}

// Nothing that was preloaded into this process, or that configures its sanitizers, is passed on.
std::vector<char*> helperEnvironment() {
  std::vector<char*> kept;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("LD_LIBRARY_PATH=") || text.starts_with("LLVM_PROFILE_FILE=")) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

void spawn(int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kHelperSocket);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  // No signal that is meant for the program, such as Ctrl-C, may pass for a crash.
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::array<char*, 2> arguments{const_cast<char*>(helperPath.c_str()), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, helperPath.c_str(), &files, &attributes, arguments.data(),
                                helperEnvironment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throwCannotStart(error);
  // It exits at once and leaves the work to a child of its own, which the program's wait() and
  // SIGCHLD handler therefore never meet.
  llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
}

// Empty if the helper went without a word.
std::optional<Verdict> awaitReply(double seconds, std::string& answer) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = Clock::now();
  pollfd waiting{.fd = connection.socket, .events = POLLIN};
  while (poll(&waiting, 1, 1000) <= 0) {
    if (Clock::now() - began > std::chrono::duration<double>(seconds)) return Verdict::Exhausted;
  }
  Reply reply{};
  if (!receiveAll(connection.socket, &reply, sizeof reply)) return std::nullopt;
  usage.cpuSeconds += reply.cpuSeconds - std::exchange(connection.cpuSeconds, reply.cpuSeconds);
  answer.resize(reply.answerSize);
  if (!receiveAll(connection.socket, answer.data(), answer.size())) return std::nullopt;
  // A program that adopts orphans, as the first process of a container does, would keep a zombie.
  if (reply.verdict >= Verdict::Crashed) {
    llvm::sys::RetryAfterSignal(-1, waitpid, reply.process, nullptr, 0);
  }
  return reply.verdict;
}

bool connect() {
  // A child that the program forks gets a helper of its own.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, disconnect);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throwCannotStart(errno);
  for (int& end : ends) close(std::exchange(end, fcntl(end, F_DUPFD_CLOEXEC, kLowestDescriptor)));
  {
    const llvm::scope_exit closeTheirs([&] { close(ends[1]); });
    struct stat status{};
    fstat(ends[0], &status);
    connection = {.socket = ends[0], .inode = status.st_ino};
    if (std::ranges::min(ends) < 0) throwCannotStart(EMFILE);
    spawn(ends[1]);
  }
  ++usage.starts;
  std::string unused;
  return awaitReply(kStartSeconds, unused) == Verdict::Passed;
}

bool sendRequest(const Request& request, std::span<const std::string_view> parts) {
  // Small pieces go together, so that the helper wakes once.
  constexpr size_t kSmall = size_t{1} << 16;
  std::string pending(bytesOf(request));
  for (const std::string_view part : parts) {
    pending += bytesOf(uint64_t{part.size()});
    if (part.size() <= kSmall) {
      pending += part;
    } else if (!sendAll(connection.socket, std::exchange(pending, {})) ||
               !sendAll(connection.socket, part)) {
      return false;
    }
  }
  return sendAll(connection.socket, pending);
}

}  // namespace

Verdict askHelper(Request request, std::span<const std::string_view> parts, std::string& answer) {
  request.parts = parts.size();
  ++usage.requests;
  // A helper that crashes says so. One that just goes was killed, which says nothing of the work.
  for (int attempt = 0; attempt < 3; ++attempt) {
    llvm::scope_exit hangUp(disconnect);
    if (!(connection.isOpen() || connect()) || !sendRequest(request, parts)) continue;
    const std::optional<Verdict> verdict = awaitReply(kRealTimeFactor * request.deadline, answer);
    if (verdict && *verdict < Verdict::Crashed) hangUp.release();
    if (verdict) return *verdict;
  }
  throw std::runtime_error(helperPath +
                           " keeps exiting: it is being killed, or cannot load MLIR's libraries");
}

HelperUsage helperUsage() { return usage; }

}  // namespace safe_mlir::core
