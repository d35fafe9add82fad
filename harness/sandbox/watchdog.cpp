#include "sandbox/watchdog.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <map>

namespace dangle {
namespace {

// Memory grows fastest, so a cap on it needs the shorter interval.
constexpr std::chrono::milliseconds kMemoryInterval(20), kInterval(50);
constexpr int kRoundsPerFileCount = 10;

// Calls `visit` with each path of a folder whose entries may vanish meanwhile, until it says false.
template <typename Iterator = fs::directory_iterator, typename Visit>
void for_each_in(const fs::path& folder, const Visit& visit) {
  std::error_code gone;
  for (Iterator entry(folder, fs::directory_options::skip_permission_denied, gone);
       !gone && entry != Iterator() && visit(entry->path()); entry.increment(gone)) {
  }
}

// Stops early once it is past the cap.
std::vector<pid_t> family_of(pid_t leader) {
  std::vector<pid_t> processes{leader};
  for (size_t i = 0; i < processes.size() && processes.size() <= Watchdog::kMaxProcesses; ++i) {
    for_each_in(fmt::format("/proc/{}/task", processes[i]), [&](const fs::path& thread) {
      std::ifstream children(thread / "children");
      for (pid_t child = 0; children >> child;) processes.push_back(child);
      return true;
    });
  }
  return processes;
}

bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

// Without the pages of libraries, which every process would count again.
uint64_t resident_bytes(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  uint64_t total = 0, kilobytes = 0;
  for (std::string word; status >> word;) {
    if ((word == "RssAnon:" || word == "RssShmem:") && status >> kilobytes) total += kilobytes;
  }
  return total << 10;
}

// The size of each file in `scratch`, and of each on its disk that is deleted but still open.
std::map<ino_t, uint64_t> files_of(const std::vector<pid_t>& processes, const fs::path& scratch) {
  std::map<ino_t, uint64_t> sizes;
  struct stat folder{}, file{};
  if (stat(scratch.c_str(), &folder) != 0) return sizes;
  const auto count = [&] { sizes[file.st_ino] = S_ISREG(file.st_mode) ? file.st_size : 0; };
  for_each_in<fs::recursive_directory_iterator>(scratch, [&](const fs::path& path) {
    if (lstat(path.c_str(), &file) == 0) count();
    return sizes.size() <= Watchdog::kMaxFiles;
  });
  for (const pid_t process : processes) {
    for_each_in(fmt::format("/proc/{}/fd", process), [&](const fs::path& path) {
      if (stat(path.c_str(), &file) == 0 && file.st_nlink == 0 && file.st_dev == folder.st_dev) {
        count();
      }
      return true;
    });
  }
  return sizes;
}

}  // namespace

Watchdog::Watchdog(pid_t leader, std::optional<uint64_t> memory_megabytes, fs::path scratch,
                   std::shared_ptr<Overrun> overrun)
    : leader_(leader),
      memory_megabytes_(memory_megabytes),
      scratch_(std::move(scratch)),
      overrun_(std::move(overrun)),
      thread_(&Watchdog::watch, this) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

bool Watchdog::available() { return fs::exists("/proc/thread-self/children"); }

void Watchdog::watch() {
  sigset_t all;  // The handlers of dangle and libFuzzer expect their own threads.
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  const auto interval = memory_megabytes_ ? kMemoryInterval : kInterval;
  std::unique_lock lock(mutex_);
  for (int round = 1; !wake_.wait_for(lock, interval, [&] { return stopping_; }); ++round) {
    const std::vector<pid_t> processes = family_of(leader_);
    std::string reason = excess(processes, round % kRoundsPerFileCount == 0);
    // What an ended leader leaves behind can no longer be found, so it is killed too.
    if (reason.empty() && !has_ended(leader_)) continue;
    overrun_->set(std::move(reason));
    kill(-leader_, SIGKILL);
    for (const pid_t process : processes) kill(process, SIGKILL);
    return;
  }
}

std::string Watchdog::excess(const std::vector<pid_t>& processes, bool with_files) const {
  if (processes.size() > kMaxProcesses) {
    return fmt::format("started over {} processes", kMaxProcesses);
  }
  if (memory_megabytes_) {
    uint64_t memory = 0;
    for (const pid_t process : processes) memory += resident_bytes(process);
    if (memory >> 20 > *memory_megabytes_) {
      return fmt::format("used over {} MiB of memory (--memory raises the cap)",
                         *memory_megabytes_);
    }
  }
  if (!with_files) return "";
  const std::map<ino_t, uint64_t> files = files_of(processes, scratch_);
  if (files.size() > kMaxFiles) return fmt::format("wrote over {} files", kMaxFiles);
  uint64_t bytes = 0;
  for (const auto& [inode, size] : files) bytes += size;
  if (bytes >> 20 < kMaxFileMegabytes) return "";
  return fmt::format("wrote over {} MiB of files", kMaxFileMegabytes);
}

}  // namespace dangle
