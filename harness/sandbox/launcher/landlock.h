// Limits this process, and all that it starts, to some files.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <string>
#include <vector>

namespace dangle {

// The versions of Landlock's interface that first control each of these.
inline constexpr int kLandlockTruncation = 3;  // Linux 6.2
inline constexpr int kLandlockSignals = 6;     // Linux 6.12

// -1, with errno set, if there is no Landlock.
inline int landlock_version() {
  constexpr int kAskVersion = 1;
  return static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0, kAskVersion));
}

// Uses all that `version` offers. Every version also forbids tracing a process outside.
void enter_landlock(int version, const std::vector<std::string>& readable,
                    const std::vector<std::string>& writable);

}  // namespace dangle
