// Native stacks, cheap enough to take at every allocation.
#pragma once

#include <atomic>
#include <csetjmp>
#include <cstdint>
#include <span>

#include "fence/python_lines.h"
#include "tap/moment.h"

namespace fence {

// An allocation or a free.
struct Event {
  Place place;
  uint32_t stack = 0;  // 0: none.
  tap::Moment moment;
};

// Set while the fence reads frames that may be stale. A fault then jumps here, unreported.
inline thread_local jmp_buf* recovery = nullptr;

// Runs `read`, which holds no lock at any point where it may fault.
template <typename Read>
[[gnu::noinline]] void read_or_give_up(const Read& read) {
  jmp_buf escape;
  jmp_buf* const outer = recovery;
  if (_setjmp(escape) == 0) {
    recovery = &escape;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    read();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  recovery = outer;
}

Event current_event();
std::span<const uintptr_t> frames_of(const Event& event);

// For a fault: unwinds in full, from the frame of `instruction` if it is given.
std::span<const uintptr_t> current_frames(uintptr_t instruction);
Place current_place_or_none();

}  // namespace fence
