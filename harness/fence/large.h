// Blocks that are too large for the pool and the ring. Each has a mapping of its own, which stays
// without access for a while once it is freed. Callers hold the lock, except in a fault.
#pragma once

#include "fence/block.h"

namespace fence::large {

inline bool may_own(const void* start) { return reinterpret_cast<uintptr_t>(start) % kPage == 0; }

void* allocate(size_t size, const Event& event,
               uint32_t site);                  // Zeroed; null if there is no room.
bool release(void* start, const Event& event);  // False if no live block starts there.
Block block_at(uintptr_t address);

}  // namespace fence::large
