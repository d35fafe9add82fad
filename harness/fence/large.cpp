#include "fence/large.h"

#include <algorithm>
#include <array>

#include "fence/report.h"

namespace fence::large {
namespace {

// The latest freed blocks stay closed, up to this many and this much address space.
constexpr size_t kMostFreed = 256, kMostFreedBytes = size_t{16} << 30;

std::array<Block, 4096> living;
size_t living_count = 0;
std::array<Block, kMostFreed> freed;
size_t oldest = 0, freed_count = 0, freed_bytes = 0;
uintptr_t lowest = UINTPTR_MAX, highest = 0;

void forget_oldest() {
  Block& block = freed[oldest];
  syscall(SYS_munmap, block.start, block.size);
  freed_bytes -= block.size;
  block = {};
  oldest = (oldest + 1) % kMostFreed;
  --freed_count;
}

}  // namespace

void* allocate(size_t size, const Event& event, uint32_t site) {
  if (living_count == living.size()) {
    degraded("the fence holds 4,096 large blocks, and left further ones unchecked");
    return nullptr;
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(start);
  living[living_count++] = {
      .start = address, .size = size, .live = true, .allocated = event, .site = site};
  lowest = std::min(lowest, address);
  highest = std::max(highest, address + size);
  return start;
}

bool release(void* start, const Event& event) {
  Block* const end = living.data() + living_count;
  Block* const found =
      std::ranges::find(living.data(), end, reinterpret_cast<uintptr_t>(start), &Block::start);
  if (found == end) return false;
  Block block = *found;
  *found = living[--living_count];
  block.live = false;
  block.freed = event;
  while (freed_count == kMostFreed ||
         (freed_count > 0 && freed_bytes + block.size > kMostFreedBytes))
    forget_oldest();
  freed[(oldest + freed_count++) % kMostFreed] = block;
  freed_bytes += block.size;
  if (mmap(start, block.size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
           -1, 0) == MAP_FAILED)
    degraded("the fence ran out of mappings, and left some freed blocks unprotected");
  return true;
}

Block block_at(uintptr_t address) {
  if (address < lowest || address >= highest) return {};
  for (const std::span<const Block> blocks :
       {std::span<const Block>(living).first(living_count), std::span<const Block>(freed)})
    for (const Block& block : blocks)
      if (address - block.start < block.size) return block;
  return {};
}

}  // namespace fence::large
