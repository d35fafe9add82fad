// What is known of one fenced allocation.
#pragma once

#include <cstring>

#include "fence/basics.h"
#include "fence/stacks.h"

namespace fence {

// Larger blocks get a mapping of their own.
constexpr size_t kMaxBlockPages = 64, kMaxBlockSize = kMaxBlockPages * kPage;

struct Block {
  uintptr_t start = 0;
  size_t size = 0;
  bool live = false;
  Event allocated, freed;
  uint32_t site = 0;  // Its place among those of choice.cpp, if it was chosen there.
};

// The block, live or freed, that holds `address`; its start is 0 if none is known. The fence and
// its stand-in beside ASan each define this.
Block block_holding(uintptr_t address);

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
// Further patterns for freed memory, each of which tells in a fault what it stands for.
inline uint64_t numbered_pattern(size_t number) {
  return kFreedPattern + (number + 1) * 2 * kPatternReach;
}
inline size_t pattern_number(uintptr_t address) {
  return (address - (numbered_pattern(0) - kPatternReach)) / (2 * kPatternReach);
}
constexpr size_t kMaxFill = 1024;

// `start` has room for `size` rounded up to 8.
inline void fill(void* start, size_t size, uint64_t pattern) {
  auto* words = static_cast<uint64_t*>(start);
  const size_t count = ((size < kMaxFill ? size : kMaxFill) + 7) / 8;
  for (size_t i = 0; i < count; ++i) words[i] = pattern;
}

}  // namespace fence
