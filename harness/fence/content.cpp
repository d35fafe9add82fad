#include "fence/content.h"

#include <algorithm>
#include <array>
#include <span>

#include "tap/python_api.h"

namespace fence {
namespace {

constexpr size_t kMostBlocks = 256, kMostWords = 256;
constexpr int kDeepest = 8;
// Before a Python object with a managed dictionary: that, and then the collector's links, which
// lead to unrelated objects. A free-threaded build has no such links.
constexpr size_t kObjectHeader = 32, kDictionaryBytes = 16;

class Walk {
 public:
  explicit Walk(tap::Tick since) : since_(since) {}

  long run(uintptr_t object) {
    reach(object, 0);
    for (size_t at = 0; at < count_; ++at) {
      const Reached from = reached_[at];
      if (from.depth == kDeepest) break;
      scan(from.address, from.end, from.depth + 1);
      if (from.address - from.start == (tap::is_free_threaded() ? kDictionaryBytes : kObjectHeader))
        scan(from.start, from.start + kDictionaryBytes, from.depth + 1);
    }
    return count_ ? static_cast<long>(count_) << reached_[count_ - 1].depth : 0;
  }

 private:
  struct Reached {
    uintptr_t start, address, end;
    int depth;
  };

  void scan(uintptr_t begin, uintptr_t end, int depth) {
    end = std::min(end, begin + kMostWords * 8);
    for (uintptr_t word = begin / 8 * 8; word + 8 <= end; word += 8)
      reach(*reinterpret_cast<const uintptr_t*>(word), depth);
  }

  void reach(uintptr_t address, int depth) {
    const Block block = block_holding(address);
    if (block.start && block.live && block.allocated.moment.tick >= since_ &&
        count_ < kMostBlocks &&
        !std::ranges::count(std::span(reached_).first(count_), block.start, &Reached::start))
      reached_[count_++] = {block.start, address, block.start + block.size, depth};
  }

  tap::Tick since_;
  std::array<Reached, kMostBlocks> reached_;
  size_t count_ = 0;
};

}  // namespace

long content_of(const void* object, tap::Tick since) {
  return Walk(since).run(reinterpret_cast<uintptr_t>(object));
}

}  // namespace fence
