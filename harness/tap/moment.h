// The tap's clock, and the call that each thread is in. It is read from inside malloc.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tap {

using EntryId = uint16_t;
using Tick = uint32_t;  // Advances as a call begins, as it ends, and as a known object dies.

inline Tick ticks = 0;
inline bool is_exiting = false;

// Plain values, never a pointer into the stack: a library such as greenlet moves stacks about.
struct Running {
  Tick call;  // When it began; 0 while an instance is only being allocated.
  EntryId entry;
  bool is_active;
  const void* const* frame_slot;  // In the thread's state. It changes when Python code is entered.
  const void* frame;
  size_t largest;  // Of the blocks that the call has allocated.
};
inline constinit thread_local Running running{};

// Whether the binding's own code runs, and not Python code that it called.
inline bool is_in_native_call() {
  return running.is_active &&
         (!running.frame_slot || is_exiting || *running.frame_slot == running.frame);
}

// Stays 0 with the GIL, and in a thread that runs no Python.
inline constinit thread_local uint16_t thread_number = 0;

struct Moment {
  Tick tick = 0, call = 0;
  EntryId entry = 0;
  uint16_t thread = 0;
};

inline Moment now() {
  return is_in_native_call() ? Moment{ticks, running.call, running.entry, thread_number}
                             : Moment{.tick = ticks, .thread = thread_number};
}

}  // namespace tap
