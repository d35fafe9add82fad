// What is known of one fenced allocation.
#pragma once

#include <cstring>

#include "fence/basics.h"
#include "fence/stacks.h"

namespace fence {

// Larger blocks are left to the C library.
constexpr size_t kMaxBlockPages = 64, kMaxBlockSize = kMaxBlockPages * kPage;

struct Block {
  uintptr_t start = 0;
  size_t size = 0;
  bool live = false;
  Event allocated, freed;
};

inline size_t pages_for(size_t size) { return size <= kPage ? 1 : (size + kPage - 1) / kPage; }

// Blocks that all began at the start of a page would compete for one set of the cache.
inline size_t offset_in_page(size_t page, size_t size, size_t alignment) {
  const size_t wanted = (page * 11 % 64) * 64, slack = pages_for(size) * kPage - (size ? size : 1);
  return (wanted < slack ? wanted : slack) & ~((alignment < 64 ? 64 : alignment) - 1);
}

// Read as pointers, both are valid addresses at which nothing is mapped, so that the fault tells
// which it was. An address outside the 47-bit range would be reported as 0.
constexpr uint64_t kNewPattern = 0x00002a2a2a2a2a2a, kFreedPattern = 0x00003d3d3d3d3d3d;
constexpr uintptr_t kPatternReach = 1 << 24;  // The largest offset of a field from such a pointer.
constexpr size_t kMaxFill = 1024;

// `start` has room for `size` rounded up to 8.
inline void fill(void* start, size_t size, uint64_t pattern) {
  auto* words = static_cast<uint64_t*>(start);
  const size_t count = ((size < kMaxFill ? size : kMaxFill) + 7) / 8;
  for (size_t i = 0; i < count; ++i) words[i] = pattern;
}

}  // namespace fence
