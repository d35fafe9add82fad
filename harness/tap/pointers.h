// Follows the pointers in an object, as far as they lead into blocks that the allocator knows.
#pragma once

#include <algorithm>

#include "fence/block.h"
#include "tap/python_api.h"

namespace tap {

// Calls visit(block, depth) for each block that is at most `deepest` pointers away, and goes on
// through a live one if that returns true. Its work is bounded, so it may miss some.
template <typename Visit>
void follow_pointers(const char* start, size_t size, int deepest, const Visit& visit, int depth = 1,
                     size_t* words_left = nullptr) {
  constexpr size_t kMostWords = 2048, kWordsInBlock = 96;
  size_t budget = kMostWords;
  if (!words_left) words_left = &budget;
  const auto from = reinterpret_cast<uintptr_t>(start);
  for (size_t word = 0; word < std::min(size / 8, kWordsInBlock) && *words_left > 0;
       ++word, --*words_left) {
    const auto target = field<uintptr_t>(start, word * 8);
    if (target - from < size) continue;
    const fence::Block block = fence::block_holding(target);
    if (block.start && visit(block, depth) && block.live && depth < deepest && *words_left > 1)
      follow_pointers(reinterpret_cast<const char*>(block.start), block.size, deepest, visit,
                      depth + 1, words_left);
    if (*words_left == 0) return;
  }
}

}  // namespace tap
