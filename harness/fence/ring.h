// The exact fence: a freed page is protected at once and its memory returned. Addresses are handed
// out in a circle, so it stays protected for long. Callers hold the lock, as for the pool.
#pragma once

#include "fence/block.h"

namespace fence::ring {

constexpr size_t kPages = 1 << 20;
constexpr size_t kMaxLivePages = kPages / 4;
inline char* base = nullptr;

inline bool owns(const void* address) {
  return base &&
         reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(base) < kPages * kPage;
}

bool prepare();  // Whether it has stopped a read of a freed block, which it tries the first time.
void* allocate(size_t size, size_t alignment, const Event& event,
               uint32_t site);                  // Null if there is no room.
bool release(void* start, const Event& event);  // False if no live block starts there.
Block block_at(const void* address);

size_t live_pages();

}  // namespace fence::ring
