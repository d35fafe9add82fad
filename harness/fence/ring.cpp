#include "fence/ring.h"

#include <cstdlib>
#include <utility>

#include "fence/report.h"

namespace fence::ring {
namespace {

// From Linux 6.13, pages can be made to fault without a mapping of their own.
constexpr int kGuardInstall = 102, kGuardRemove = 103, kPopulateWrite = 23;
// Without that, each run of closed pages costs two of the process's 65,530 mappings.
constexpr long kMaxRuns = 20000;
constexpr uint32_t kRest = kPages / 4;  // Pages handed out before a freed one may be again.
// Enough for most scripts. A huge page keeps the memory of its freed parts, so there are no more.
constexpr size_t kHugeBytes = size_t{96} << 20;

constexpr const char* kNoRoom =
    "the fence could not reserve 4 GiB of address space, and is off; see ulimit -v";

enum class State : uint8_t { kUnused, kLive, kClosed, kFreedButOpen };

// Every page of a freed block has the whole record, as the first may be used again before the rest.
struct Page {
  uint32_t size;
  uint16_t offset;
  uint8_t back;  // Pages back to the block's first.
  State state;
  uint32_t freed_at;  // On `clock`.
  uint32_t site;
  Event allocated, freed;
};
Page* pages = nullptr;

bool has_guards = false, is_proven = false;
size_t cursor = 0, window_end = 0;  // The pages between these two are open and unused.
size_t live = 0;
uint32_t clock = 0;
long runs = 0;

int closed(size_t page) { return page < kPages && pages[page].state == State::kClosed; }

void set_state(size_t page, State state) {
  const int change = (state == State::kClosed) - closed(page);
  runs += change * (1 - closed(page - 1) - closed(page + 1));
  pages[page].state = state;
}

bool reusable(const Page& page) {
  return page.state == State::kUnused ||
         (page.state != State::kLive && clock - page.freed_at >= kRest);
}

bool close_pages(size_t first, size_t count) {
  char* start = base + first * kPage;
  if (has_guards) return madvise(start, count * kPage, kGuardInstall) == 0;
  if (runs >= kMaxRuns && !closed(first - 1) && !closed(first + count)) return false;
  if (!set_access(start, count * kPage, PROT_NONE)) return false;
  madvise(start, count * kPage, MADV_DONTNEED);
  return true;
}

// Opens many pages at a time, which spares a system call and a page fault for each.
bool open_window(size_t count) {
  for (size_t seen = 0; seen < kPages;) {
    size_t end = cursor;
    while (end < kPages && end - cursor < kMaxBlockPages && reusable(pages[end])) ++end;
    if (end - cursor < count) {
      seen += end + 1 - cursor;
      cursor = window_end = end + 1 < kPages ? end + 1 : 0;
      continue;
    }
    char* start = base + cursor * kPage;
    const size_t size = (end - cursor) * kPage;
    if (has_guards ? madvise(start, size, kGuardRemove) != 0
                   : !set_access(start, size, PROT_READ | PROT_WRITE))
      return false;
    madvise(start, size, kPopulateWrite);
    for (size_t page = cursor; page < end; ++page) set_state(page, State::kUnused);
    window_end = end;
    return true;
  }
  return false;
}

}  // namespace

// Some emulators accept a guard and then do nothing.
static bool stops_a_read() {
  void* block = allocate(1, 1, {}, 0);
  if (!block) return false;
  release(block, {});
  volatile bool was_read = false;
  read_or_give_up([&] {
    [[maybe_unused]] const char byte = *static_cast<volatile char*>(block);
    was_read = true;
  });
  return !was_read;
}

bool prepare() {
  if (!pages) pages = reserve<Page>(kPages);
  if (base || !pages) return is_proven;
  base = reserve_in_huge_pages(kPages * kPage, kHugeBytes);
  if (!base) {
    degraded(kNoRoom);
    return false;
  }
  // Touched before it is split, so that the parts share their bookkeeping and can merge again.
  *static_cast<volatile char*>(base) = 0;
  has_guards = !std::getenv("DANGLE_FENCE_MPROTECT") && madvise(base, kPage, kGuardInstall) == 0;
  is_proven = stops_a_read() || (std::exchange(has_guards, false) && stops_a_read());
  if (!is_proven) degraded("protected pages can still be read on this system, so the fence is off");
  return is_proven;
}

void* allocate(size_t size, size_t alignment, const Event& event, uint32_t site) {
  const size_t count = pages_for(size);
  if (!base) {
    degraded(kNoRoom);
    return nullptr;
  }
  if (live + count > kMaxLivePages || (cursor + count > window_end && !open_window(count))) {
    degraded("the fence ran out of pages, and left some allocations unchecked");
    return nullptr;
  }
  const size_t first = cursor, offset = offset_in_page(first, size, alignment);
  for (size_t i = 0; i < count; ++i)
    pages[first + i] = {.size = static_cast<uint32_t>(size),
                        .offset = static_cast<uint16_t>(offset),
                        .back = static_cast<uint8_t>(i),
                        .state = State::kLive,
                        .site = site,
                        .allocated = event};
  cursor += count;
  clock += count;
  live += count;
  return base + first * kPage + offset;
}

bool release(void* start, const Event& event) {
  const Block block = block_at(start);
  if (!block.live || block.start != reinterpret_cast<uintptr_t>(start)) return false;
  const size_t first = (static_cast<char*>(start) - base) / kPage, count = pages_for(block.size);
  // Recorded first, for another thread may fault as soon as the pages close.
  for (size_t page = first; page < first + count; ++page) {
    pages[page].state = State::kFreedButOpen;
    pages[page].freed_at = clock;
    pages[page].freed = event;
  }
  live -= count;
  if (close_pages(first, count)) {
    for (size_t page = first; page < first + count; ++page) set_state(page, State::kClosed);
  } else {
    fill(start, block.size, kFreedPattern);
    degraded("the fence ran out of mappings, and left some freed blocks unprotected");
  }
  return true;
}

Block block_at(const void* address) {
  const size_t index = (static_cast<const char*>(address) - base) / kPage;
  const Page& page = pages[index];
  if (page.state == State::kUnused) return {};
  return {.start = reinterpret_cast<uintptr_t>(base + (index - page.back) * kPage + page.offset),
          .size = page.size,
          .live = page.state == State::kLive,
          .allocated = page.allocated,
          .freed = page.freed,
          .site = page.site};
}

size_t live_pages() { return live; }

}  // namespace fence::ring
