// The batched fence: pages that are protected between steps and used again by the next program,
// with no page fault. Callers hold the lock, except to ask `owns` and in a fault.
#pragma once

#include "fence/block.h"

namespace fence::pool {

constexpr size_t kPages = 1 << 17;
inline char* base = nullptr;

inline bool owns(const void* address) {
  return base &&
         reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base) < kPages * kPage;
}

void* allocate(size_t size, size_t alignment);  // Null if there is no room.
bool release(void* start);                      // False if no live block starts there.
Block block_at(const void* address);
bool is_taken(const void* address);  // Otherwise its block is long gone, or there never was one.

// Between these two, a block that outlives the step that allocated it is protected once freed.
void begin_program();
void end_program();
void next_step();
// While set, any block is protected as soon as it is freed.
void set_exact(bool is_exact);

size_t live_pages();

struct Measures {
  long held_bytes;          // In live blocks that calls of a binding allocated.
  long older_blocks_freed;  // By such calls, of those that earlier steps allocated.
};
inline constinit Measures measures{};

}  // namespace fence::pool
