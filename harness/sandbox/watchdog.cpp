#include "sandbox/watchdog.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

namespace dangle {
namespace {

constexpr std::chrono::milliseconds kInterval(20);
constexpr int kRoundsPerFileCount = 10;

fs::path this_thread_folder() { return fmt::format("/proc/self/task/{}", gettid()); }

std::vector<pid_t> children_of(const fs::path& thread) {
  std::vector<pid_t> children;
  std::ifstream list(thread / "children");
  for (pid_t child = 0; list >> child;) children.push_back(child);
  return children;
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

}  // namespace

Watchdog::Watchdog(uint64_t memory_megabytes, fs::path scratch)
    : memory_megabytes_(memory_megabytes),
      scratch_(std::move(scratch)),
      starter_(this_thread_folder()),
      earlier_(children_of(starter_)),
      thread_(&Watchdog::watch, this) {}

bool Watchdog::available() { return fs::exists(this_thread_folder() / "children"); }

std::string Watchdog::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
  return reason_;
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  for (int round = 1; !wake_.wait_for(lock, kInterval, [&] { return stopping_; }); ++round) {
    const std::vector<pid_t> processes = watched();
    if (reason_.empty()) reason_ = excess(processes, round % kRoundsPerFileCount == 0);
    if (reason_.empty()) continue;
    for (const pid_t process : processes) kill(process, SIGKILL);
  }
}

std::vector<pid_t> Watchdog::watched() const {
  std::vector<pid_t> processes = children_of(starter_);
  std::erase_if(processes, [&](pid_t child) { return std::ranges::count(earlier_, child) > 0; });
  for (size_t i = 0; i < processes.size() && processes.size() <= kMaxProcesses; ++i) {
    std::error_code gone;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", processes[i]), gone);
         !gone && thread != fs::directory_iterator(); thread.increment(gone)) {
      std::ranges::copy(children_of(*thread), std::back_inserter(processes));
    }
  }
  return processes;
}

std::string Watchdog::excess(const std::vector<pid_t>& processes, bool with_files) const {
  if (processes.size() > kMaxProcesses) {
    return fmt::format("started over {} processes", kMaxProcesses);
  }
  uint64_t memory = 0;
  for (const pid_t process : processes) memory += resident_bytes(process);
  if (memory >> 20 > memory_megabytes_) {
    return fmt::format("used over {} MiB of memory (--memory raises the cap)", memory_megabytes_);
  }
  if (!with_files) return "";
  uint64_t bytes = 0;
  size_t files = 0;
  std::error_code gone;
  for (fs::recursive_directory_iterator entry(scratch_,
                                              fs::directory_options::skip_permission_denied, gone);
       !gone && entry != fs::recursive_directory_iterator(); entry.increment(gone)) {
    std::error_code no_size;
    const uintmax_t size = entry->is_symlink(no_size) ? 0 : entry->file_size(no_size);
    bytes += no_size ? 0 : size;
    if (++files > kMaxFiles) return fmt::format("wrote over {} files", kMaxFiles);
  }
  if (bytes >> 20 < kMaxFileMegabytes) return "";
  return fmt::format("wrote over {} MiB of files", kMaxFileMegabytes);
}

}  // namespace dangle
