#include "fence/code.h"

#include <array>

#include "fence/heap.h"

namespace fence {
namespace {

// The latest ranges that were made executable. Those that are freed stay mapped, without access,
// so that nothing else takes their address.
std::array<Block, 512> ranges;
size_t range_count = 0;

int unmap(uintptr_t start, size_t size) {
  return static_cast<int>(syscall(SYS_munmap, start, size));
}

void note_code(uintptr_t start, size_t size) {
  const Event event = current_event();
  const Locked locked;
  Block& oldest = ranges[range_count++ % ranges.size()];
  if (oldest.start && !oldest.live) unmap(oldest.start, oldest.size);
  oldest = {.start = start, .size = size, .live = true, .allocated = event};
}

// Forgets the code in a range that is being unmapped, and returns one entry that was there.
Block* forget_code(uintptr_t start, size_t size) {
  Block* found = nullptr;
  for (Block& range : ranges) {
    if (!range.start || range.start >= start + size || start >= range.start + range.size) continue;
    if (range.live) found = &range;
    range.start = 0;
  }
  return found;
}

bool holds_code(uintptr_t start, size_t size) {
  const Locked locked;
  for (const Block& range : ranges)
    if (range.start && range.start < start + size && start < range.start + range.size) return true;
  return false;
}

bool retire_code(void* address, size_t size) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  if (!range_count || !holds_code(start, size)) return false;
  const Event event = current_event();
  const Locked locked;
  Block* range = forget_code(start, size);
  if (!range ||
      mmap(address, size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
    return false;
  *range = {.start = start, .size = size, .allocated = range->allocated, .freed = event};
  return true;
}

}  // namespace

Block freed_code_at(uintptr_t address) {
  for (const Block& range : ranges)
    if (range.start && !range.live && address - range.start < range.size) return range;
  return {};
}

}  // namespace fence

extern "C" {

[[gnu::visibility("default")]] int mprotect(void* start, size_t size, int access) noexcept {
  if (!fence::set_access(start, size, access)) return -1;
  if ((access & PROT_EXEC) && fence::is_fencing())
    fence::note_code(reinterpret_cast<uintptr_t>(start), size);
  return 0;
}

[[gnu::visibility("default")]] int munmap(void* start, size_t size) noexcept {
  return fence::retire_code(start, size) ? 0
                                         : fence::unmap(reinterpret_cast<uintptr_t>(start), size);
}
}
