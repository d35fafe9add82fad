// Clocks, and what a process has used.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace dangle {

double now();  // Seconds on a clock that never goes back.

struct Usage {
  double own_seconds = 0;       // User and system time.
  double children_seconds = 0;  // Of those that it has waited for.
  uint64_t resident_bytes = 0;
  bool runnable = false;
};

Usage usage_of(pid_t process);  // All zero if it is gone.

}  // namespace dangle
