// Blocks of a whole program that were refused a page. They lie close together, and a freed one is
// filled with a pattern and held back for a while. That costs a hundredth of a page, and shows a
// use that follows a pointer in the block, writes to it or frees it again; but not a read of plain
// data. Callers hold the lock, as for the ring.
#pragma once

#include "fence/block.h"

namespace fence::quarantine {

constexpr size_t kBytes = size_t{1} << 30, kMaxSize = 4000, kMostHeld = 1 << 14;
inline char* base = nullptr;

inline bool owns(const void* address) {
  return base && reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base) < kBytes;
}

void* allocate(size_t size, uint32_t site);     // Null if there is no room.
bool release(void* start, const Event& event);  // False if no live block starts there.
void discard(void* start);                      // Frees a live block without holding it.

// Makes room for one more to be held. Returns the block that had to go, if it has been written to.
Block expire();

Block block_at(const void* address);
Block block_blamed_for(uintptr_t address);  // Whose pattern, read as a pointer, leads there.

size_t live_bytes();

}  // namespace fence::quarantine
