// Caps what a script and all its processes take together.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/files.h"

namespace dangle {

// Watches the processes that this thread starts from now on, with their descendants, and kills
// them past a cap. It measures resident memory, because ASan and the fence reserve far more address
// space than a resource limit could allow.
class Watchdog {
 public:
  static constexpr size_t kMaxProcesses = 64;
  static constexpr uint64_t kMaxFileMegabytes = 256;
  static constexpr size_t kMaxFiles = 10000;

  Watchdog(uint64_t memory_megabytes, fs::path scratch);
  ~Watchdog() { stop(); }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // False on a kernel that does not list a thread's children.
  static bool available();

  // What the processes were killed for, such as "used over 100 MiB of memory"; empty if nothing.
  std::string stop();

 private:
  void watch();
  std::vector<pid_t> watched() const;
  std::string excess(const std::vector<pid_t>& processes, bool with_files) const;

  const uint64_t memory_megabytes_;
  const fs::path scratch_, starter_;
  const std::vector<pid_t> earlier_;
  std::string reason_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace dangle
