// Native stacks, cheap enough to take at every allocation.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <span>

#include "fence/python_lines.h"

namespace fence {

// An allocation or a free.
struct Event {
  Place place;
  uint32_t stack = 0;  // 0: none.
};

// Set while the fence reads frames that may be stale. A fault then jumps here, unreported.
inline thread_local jmp_buf* recovery = nullptr;

Event current_event();
std::span<const uintptr_t> frames_of(const Event& event);

// For a fault: unwinds in full, from the frame of `instruction` if it is given.
std::span<const uintptr_t> current_frames(uintptr_t instruction);
Place current_place_or_none();

}  // namespace fence
