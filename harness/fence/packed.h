// Python's own small objects in batched mode. A few die in every step, and protecting their pages
// would cost more than the step. Poison serves as well: nearly any use of a Python object either
// follows its type pointer, which faults, or changes its reference count, which leaves a mark.
// Callers hold the lock, as for the pool.
#pragma once

#include "fence/block.h"

namespace fence::packed {

constexpr size_t kBytes = size_t{64} << 20, kMaxSize = 512, kMostHeld = 1024;
inline char* base = nullptr;

inline bool owns(const void* address) {
  return base && reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base) < kBytes;
}

void* allocate(size_t size);  // Null if there is no room.
bool release(void* start);    // False if no live block starts there.
Block block_at(const void* start);
Block block_around(uintptr_t address);

// The freed block whose poison, read as a pointer, leads to `address`; its start is 0 if none does.
Block block_blamed_for(uintptr_t address);

// Between these two, a block that outlives the step that allocated it is not used again.
void begin_program();
void end_program();

// Returns a freed block that has been written to, if there is one.
Block next_step();

size_t used_bytes();

}  // namespace fence::packed
