#include "fence/pool.h"

#include <algorithm>
#include <array>
#include <bit>

#include "fence/report.h"

namespace fence::pool {
namespace {

// Each run of protected pages costs two of the process's 65,530 mappings.
constexpr size_t kMaxRuns = 8192, kWords = kPages / 64;
// What earlier programs left live splits the runs around it, and each run costs a system call. So
// among the first words, a program passes over those that hold more than one such island.
constexpr size_t kTidyWords = 256;
constexpr size_t kMostExact = 1000;  // Blocks, in one step.

struct Page {
  uint32_t size;
  uint16_t offset;
  uint8_t back;  // Pages back to the block's first, which holds the other fields.
  bool live : 1, is_bindings : 1;
  uint32_t epoch;
  int16_t allocated_step, freed_step;
  tap::Moment allocated, freed;
};
std::array<Page, kPages> pages;

// A bit a page. A taken page is live or dead. A dead page is pending, protected, or a gap that a
// step left between its blocks.
std::array<uint64_t, kWords> taken, dead, pending;
std::array<bool, kWords> is_passed_over;

// Each step takes the lowest free pages above those of the step before. What it makes then lies
// together, and since it mostly dies together too, few system calls protect it.
size_t step_begin = 0, step_end = 0, first_open_word = 0;

struct Words {
  size_t begin = kWords, end = 0;
  void include(size_t word) {
    begin = std::min(begin, word);
    end = std::max(end, word + 1);
  }
} dead_words, pending_words;

uint32_t epoch = 0, first_epoch = 0;  // Counts steps; the second is where this program began.
size_t runs = 0, live = 0;
bool in_program = false;
size_t exact_left = 0;

// A block never crosses from one word of the bitmaps into the next.
uint64_t bits_for(size_t page, size_t count) { return ~uint64_t{0} >> (64 - count) << (page % 64); }

uint64_t open_pages(size_t word) { return is_passed_over[word] ? 0 : ~taken[word]; }

size_t find_room(size_t count) {
  while (first_open_word < kWords && !open_pages(first_open_word)) ++first_open_word;
  for (size_t word = first_open_word; word < kWords; ++word) {
    uint64_t starts = open_pages(word);
    if (word == step_begin / 64) starts &= ~uint64_t{0} << (step_begin % 64);
    for (size_t i = 1; i < count && starts; ++i) starts &= starts >> 1;
    if (starts) return word * 64 + std::countr_zero(starts);
  }
  return kPages;
}

void protect(size_t begin, size_t end) {
  if (begin == end) return;
  if (++runs > kMaxRuns || !set_access(base + begin * kPage, (end - begin) * kPage, PROT_NONE))
    degraded("a program freed more separate blocks than the fence can protect");
}

bool has(const std::array<uint64_t, kWords>& bitmap, size_t page) {
  return (bitmap[page / 64] >> (page % 64) & 1) != 0;
}

bool all_dead(size_t begin, size_t end) {
  while (begin < end && has(dead, begin)) ++begin;
  return begin == end;
}

void start_step_at(size_t page) {
  step_begin = step_end = page;
  first_open_word = page / 64;
}

void close_gaps() {
  while (step_end > step_begin && !has(taken, step_end - 1)) --step_end;
  for (size_t page = step_begin; page < step_end; ++page) {
    if (has(taken, page) || is_passed_over[page / 64]) continue;
    taken[page / 64] |= bits_for(page, 1);
    dead[page / 64] |= bits_for(page, 1);
    dead_words.include(page / 64);
  }
  start_step_at(step_end);
}

}  // namespace

void* allocate(size_t size, size_t alignment) {
  const size_t count = pages_for(size), first = base ? find_room(count) : kPages;
  if (first == kPages) {
    degraded("the fence ran out of pages, and left some allocations unchecked");
    return nullptr;
  }
  taken[first / 64] |= bits_for(first, count);
  step_end = std::max(step_end, first + count);
  live += count;
  if (tap::is_in_native_call()) measures.held_bytes += size;
  const size_t offset = offset_in_page(first, size, alignment);
  pages[first] = {.size = static_cast<uint32_t>(size),
                  .offset = static_cast<uint16_t>(offset),
                  .live = true,
                  .is_bindings = tap::is_in_native_call(),
                  .epoch = epoch,
                  .allocated_step = static_cast<int16_t>(current_step),
                  .allocated = tap::now()};
  for (size_t i = 1; i < count; ++i) pages[first + i] = {.back = static_cast<uint8_t>(i)};
  return base + first * kPage + offset;
}

bool release(void* start) {
  const size_t distance = static_cast<char*>(start) - base, first = distance / kPage;
  Page& page = pages[first];
  if (!page.live || page.offset != distance % kPage) return false;
  page.live = false;
  page.freed_step = static_cast<int16_t>(current_step);
  page.freed = tap::now();
  if (page.is_bindings) measures.held_bytes -= page.size;
  measures.older_blocks_freed += page.freed.call && page.epoch != epoch;
  fill(start, page.size, kFreedPattern);
  const size_t count = pages_for(page.size), word = first / 64;
  const uint64_t bits = bits_for(first, count);
  live -= count;
  // What earlier programs left, such as the caches of dead contexts, is none of this one's doing.
  const uint32_t age = page.epoch - first_epoch, now = epoch - first_epoch;
  if (exact_left > 0 && age <= now) {
    --exact_left;
    dead[word] |= bits;
    dead_words.include(word);
    protect(first, first + count);
  } else if (!in_program || age >= now) {
    taken[word] &= ~bits;
    first_open_word = std::clamp(word, step_begin / 64, first_open_word);
  } else {
    dead[word] |= bits;
    pending[word] |= bits;
    dead_words.include(word);
    pending_words.include(word);
  }
  return true;
}

Block block_at(const void* address) {
  size_t first = (static_cast<const char*>(address) - base) / kPage;
  first -= pages[first].back;
  const Page& page = pages[first];
  return {.start = reinterpret_cast<uintptr_t>(base + first * kPage + page.offset),
          .size = page.size,
          .live = page.live,
          .allocated = {.place = {.step = page.allocated_step}, .moment = page.allocated},
          .freed = {.place = {.step = page.freed_step}, .moment = page.freed}};
}

bool is_taken(const void* address) {
  return has(taken, (static_cast<const char*>(address) - base) / kPage);
}

void begin_program() {
  if (!base) base = reserve_in_huge_pages(kPages * kPage);
  in_program = true;
  first_epoch = ++epoch;
  for (size_t word = 0; word < kTidyWords; ++word)
    is_passed_over[word] = std::popcount(taken[word] & ~(taken[word] << 1)) > 1;
  start_step_at(0);
}

void next_step() {
  ++epoch;
  close_gaps();
  size_t begin = 0, end = 0;
  for (size_t word = pending_words.begin; word < pending_words.end; ++word) {
    for (uint64_t& bits = pending[word]; bits; bits &= bits - 1) {
      const size_t page = word * 64 + std::countr_zero(bits);
      if (begin == end || !all_dead(end, page)) {
        protect(begin, end);
        begin = page;
      }
      end = page + 1;
    }
  }
  protect(begin, end);
  pending_words = {};
}

void set_exact(bool is_exact) { exact_left = is_exact && in_program ? kMostExact : 0; }

void end_program() {
  in_program = false;
  exact_left = 0;
  // If the pages cannot be opened they stay dead: handing one out would be a false report.
  if (runs && !set_access(base + dead_words.begin * 64 * kPage,
                          (dead_words.end - dead_words.begin) * 64 * kPage, PROT_READ | PROT_WRITE))
    return;
  for (size_t word = dead_words.begin; word < dead_words.end; ++word) {
    taken[word] &= ~dead[word];
    dead[word] = pending[word] = 0;
  }
  dead_words = pending_words = {};
  runs = 0;
}

size_t live_pages() { return live; }

}  // namespace fence::pool
