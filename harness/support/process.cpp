#include "support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstring>
#include <ranges>
#include <thread>

#include "support/error.h"

namespace dangle {
namespace {

using Clock = std::chrono::steady_clock;

// A parent-death signal reaches one process only, and fires when the starting thread ends. This
// shell instead learns the group's number, then kills the group when our end of its pipe closes.
constexpr const char* kGuardian = "read group && { read nothing; kill -s KILL -- -$group; }";

class Deadline {
 public:
  explicit Deadline(double seconds) : seconds_(seconds) {}
  int milliseconds_left() const {
    const double left = seconds_ - std::chrono::duration<double>(Clock::now() - start_).count();
    return static_cast<int>(std::clamp(left * 1000 + 0.999, 0.0, 1e9));
  }

 private:
  Clock::time_point start_ = Clock::now();
  double seconds_;
};

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

int reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

// Starts a process that leads a new group, and that first writes its number to `lifeline`.
pid_t spawn(const Launch& launch, int lifeline) {
  if (launch.argv.empty()) throw Error("there is no command to run");
  const std::string program = find_program(launch.argv[0], launch.environment);
  if (program.empty()) throw Error(fmt::format("cannot run {}: not found", launch.argv[0]));
  std::vector<std::string> arguments = launch.argv, variables;
  for (const auto& [name, value] : launch.environment) variables.push_back(name + '=' + value);
  const std::vector<char*> argv = pointers_to(arguments), envp = pointers_to(variables);

  // Copies above every number that the child gets, so that no dup2 overwrites a later source.
  std::vector<std::pair<int, Descriptor>> copies;
  copies.reserve(launch.descriptors.size());
  for (const auto& [theirs, ours] : launch.descriptors) {
    copies.emplace_back(theirs,
                        fcntl(ours, F_DUPFD_CLOEXEC, launch.descriptors.rbegin()->first + 3));
    // EINVAL: the limit on descriptors is below the number asked for.
    if (!copies.back().second)
      throw Error(fmt::format("cannot run {}: {}", launch.argv[0],
                              std::strerror(errno == EINVAL ? EMFILE : errno)));
  }

  volatile int problem = 0;
  // NOLINTBEGIN(bugprone-unsafe-functions): fork would copy the page tables of a large campaign.
  const pid_t pid = vfork();
  // NOLINTEND(bugprone-unsafe-functions)
  if (pid == 0) {
    setpgid(0, 0);
    if (lifeline >= 0) {
      std::array<char, 16> line;
      char* end = std::to_chars(line.data(), &line.back(), getpid()).ptr;
      *end++ = '\n';
      if (write(lifeline, line.data(), end - line.data()) < 0) problem = errno;
    }
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // A raw call, because a sanitizer's wrapper would record the change in the parent's memory.
    const std::array<uintptr_t, 4> default_action{};
    syscall(SYS_rt_sigaction, SIGPIPE, default_action.data(), nullptr, 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const auto& [theirs, copy] : copies)
      if (dup2(copy.get(), theirs) < 0) problem = errno;
    if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) problem = errno;
    if (!problem && execve(program.c_str(), argv.data(), envp.data()) != 0) problem = errno;
    _exit(127);
  }
  if (pid > 0 && !problem) return pid;
  const int code = pid < 0 ? errno : problem;
  if (pid > 0) reap(pid);
  throw Error(fmt::format("cannot run {}: {}", launch.argv[0], std::strerror(code)));
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry)
    if (const char* sign = std::strchr(*entry, '='))
      environment.emplace(std::string(*entry, sign - *entry), sign + 1);
  return environment;
}

void prepend_path(Environment& environment, const std::string& name, const std::string& entry) {
  std::string& value = environment[name];
  value = value.empty() ? entry : entry + ':' + value;
}

std::string find_program(const std::string& name, const Environment& environment) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos)
    return fs::exists(name, ignored) ? fs::absolute(name).string() : "";
  const auto found = environment.find("PATH");
  const std::string folders = found == environment.end() ? "/usr/bin:/bin" : found->second;
  for (const auto folder : std::views::split(folders, ':')) {
    const fs::path file = fs::path(folder.begin(), folder.end()) / name;
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0)
      return fs::absolute(file);
  }
  return "";
}

Pipe::Pipe() {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error(fmt::format("cannot create a pipe: {}", std::strerror(errno)));
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Process::Process(const Launch& launch) {
  Pipe pipe;
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (!nowhere) throw Error(fmt::format("cannot open /dev/null: {}", std::strerror(errno)));
  guardian_ =
      spawn({.argv = {"/bin/sh", "-c", kGuardian},
             .environment = {},
             .descriptors = {{0, pipe.reader.get()}, {1, nowhere.get()}, {2, nowhere.get()}}},
            -1);
  lifeline_ = std::move(pipe.writer);
  try {
    pid_ = spawn(launch, lifeline_.get());
  } catch (...) {
    kill(guardian_, SIGKILL);
    reap(guardian_);
    throw;
  }
  ended_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (launch.companion) companion_ = launch.companion(pid_);
}

Process::~Process() { stop(); }

int Process::stop() {
  if (status_) return *status_;
  // The leader is reaped last: until then no other group can take its number.
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  kill(guardian_, SIGKILL);
  reap(guardian_);
  companion_.reset();
  status_ = reap(pid_);
  return *status_;
}

std::optional<int> Process::wait(double seconds) {
  const Deadline deadline(seconds);
  while (!status_) {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid) return stop();
    const int left = deadline.milliseconds_left();
    if (left == 0) break;
    pollfd watch{ended_.get(), POLLIN, 0};
    poll(&watch, 1, ended_ ? left : 1);
  }
  return status_;
}

void CappedText::append(std::string_view bytes) {
  const size_t room = std::min(bytes.size(), half_ - head_.size());
  head_.append(bytes.substr(0, room));
  tail_.append(bytes.substr(room));
  if (tail_.size() <= 2 * half_) return;
  dropped_ += tail_.size() - half_;
  tail_.erase(0, tail_.size() - half_);
}

std::string CappedText::text() const {
  const size_t extra = tail_.size() > half_ ? tail_.size() - half_ : 0;
  if (dropped_ + extra == 0) return head_ + tail_;
  return fmt::format("{}\n[{} bytes left out]\n{}", head_, dropped_ + extra, tail_.substr(extra));
}

Completed run(Launch launch, double seconds, std::string_view input, size_t max_output) {
  return run(std::move(launch), seconds, input, max_output, std::nullopt);
}

Completed run(Launch launch, double seconds, std::string_view input, size_t max_output,
              const std::optional<StartUp>& start_up) {
  const Descriptor source(memfd_create("input", MFD_CLOEXEC));
  if (!source || !source.write_all(input) || lseek(source.get(), 0, SEEK_SET) != 0)
    throw Error(fmt::format("cannot store a process's input: {}", std::strerror(errno)));
  std::array<Pipe, 3> pipes;  // Output, errors, and the end of start-up.
  launch.descriptors.insert(
      {{0, source.get()}, {1, pipes[0].writer.get()}, {2, pipes[1].writer.get()}});
  if (start_up) launch.descriptors[start_up->descriptor] = pipes[2].writer.get();
  Process process(launch);
  std::array<pollfd, 4> watched;
  for (size_t i = 0; i < pipes.size(); ++i) {
    pipes[i].writer = {};
    watched[i] = {pipes[i].reader.get(), POLLIN, 0};
  }
  watched[3] = {process.ended(), POLLIN, 0};

  Completed completed;
  std::array texts{CappedText(max_output), CappedText(max_output)};
  Deadline deadline(start_up ? start_up->seconds : seconds);
  std::optional<Deadline> draining;  // A process that left the group could write for ever.
  std::array<char, 1 << 16> chunk;
  while (!draining || draining->milliseconds_left() > 0) {
    if (!draining && (process.wait(0) || !deadline.milliseconds_left())) {
      completed.timed_out = !process.wait(0);
      completed.status = process.stop();
      watched[3].fd = -1;
      draining.emplace(1);
    }
    const int patience = std::min(deadline.milliseconds_left(), process.ended() < 0 ? 2 : 1000);
    if (poll(watched.data(), watched.size(), draining ? 0 : patience) == 0 && draining) break;
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (!watched[i].revents) continue;
      const ssize_t size = read(watched[i].fd, chunk.data(), chunk.size());
      if (size == 0) watched[i].fd = -1;
      if (size <= 0) continue;
      if (i < texts.size()) {
        texts[i].append({chunk.data(), static_cast<size_t>(size)});
      } else if (!std::exchange(completed.started, true)) {
        deadline = Deadline(seconds);
      }
    }
  }
  completed.out = texts[0].text();
  completed.err = texts[1].text();
  return completed;
}

}  // namespace dangle
