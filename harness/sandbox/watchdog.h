// Caps what a confined process and all its descendants take together.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/files.h"

namespace dangle {

// What a watchdog killed its processes for. It is set before they die.
class Overrun {
 public:
  // Such as "used over 100 MiB of memory"; empty if they have kept within the caps.
  std::string reason() const {
    const std::scoped_lock lock(mutex_);
    return reason_;
  }
  void set(std::string reason) {
    const std::scoped_lock lock(mutex_);
    reason_ = std::move(reason);
  }

 private:
  mutable std::mutex mutex_;
  std::string reason_;
};

// Samples a child of ours that leads a process group, with its descendants, and kills them past a
// cap. It measures resident memory, because ASan and the fence reserve far more address space than
// a resource limit could allow. It must be destroyed before that child is reaped.
class Watchdog {
 public:
  static constexpr size_t kMaxProcesses = 64;
  static constexpr uint64_t kMaxFileMegabytes = 256;
  static constexpr size_t kMaxFiles = 10000;

  Watchdog(pid_t leader, std::optional<uint64_t> memory_megabytes, fs::path scratch,
           std::shared_ptr<Overrun> overrun);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // False on a kernel that does not list a thread's children. Only the leader is seen there.
  static bool available();

 private:
  void watch();
  std::string excess(const std::vector<pid_t>& processes, bool with_files) const;

  const pid_t leader_;
  const std::optional<uint64_t> memory_megabytes_;
  const fs::path scratch_;
  const std::shared_ptr<Overrun> overrun_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace dangle
