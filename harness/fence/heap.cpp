#include "fence/heap.h"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "fence/faults.h"
#include "fence/fence.h"
#include "fence/hook.h"
#include "fence/learning.h"
#include "fence/packed.h"
#include "fence/pool.h"
#include "fence/report.h"
#include "fence/ring.h"

extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* __libc_realloc(void* block, size_t size);
void __libc_free(void* block);
}

namespace fence {
namespace {

constexpr size_t kWornPages = 16384;

enum class Mode {
  kIdle,
  kObserving,  // Only counts call sites.
  kLearned,    // From here on, memory is filled with patterns.
  kExact,
  kBatched,
};
std::atomic<Mode> mode;
Mode current_mode() { return mode.load(std::memory_order_relaxed); }

unsigned char* counters = nullptr;
size_t counter_mask = 0;
Module python;
size_t (*libc_usable_size)(void*);

void count(uintptr_t site) {
  if (counters) ++counters[(mix(site) >> 40) & counter_mask];
}

// For the slow paths: a successful malloc or free leaves errno alone.
class SavedErrno {
 public:
  ~SavedErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

[[gnu::noinline]] void* allocate_exact(size_t size, size_t alignment) {
  const SavedErrno saved;
  const Event event = current_event();
  const Locked locked;
  return ring::allocate(size, alignment, event);
}

[[gnu::noinline]] bool release_exact(void* block) {
  const SavedErrno saved;
  const Event event = current_event();
  const Locked locked;
  return ring::release(block, event);
}

void* allocate_fenced(Mode now, size_t size, size_t alignment, uintptr_t site) {
  if (size > kMaxBlockSize || alignment > kPage) return nullptr;
  if (now == Mode::kBatched) {
    const Locked locked;
    const bool small_object =
        site - python.segment < python.segment_size && size <= packed::kMaxSize && alignment == 1;
    void* block = small_object ? packed::allocate(size) : nullptr;
    return block ? block : pool::allocate(size, alignment);
  }
  if (now == Mode::kExact || (now == Mode::kLearned && learning::is_fenced(site, size)))
    return allocate_exact(size, alignment);
  return nullptr;
}

bool is_fenced(const void* block) {
  return packed::owns(block) || pool::owns(block) || ring::owns(block);
}

// While the step that did the damage is still the current one.
void check_poison() {
  Block written;
  {
    const Locked locked;
    written = packed::next_step();
  }
  if (written.start) report_late_write(written);
}

void* allocate_plain(size_t size, size_t alignment, bool zeroed) {
  if (zeroed) return __libc_calloc(1, size);
  return alignment > alignof(max_align_t) ? __libc_memalign(alignment, size) : __libc_malloc(size);
}

void find_libc() {
  if (libc_usable_size) return;
  // Not RTLD_NEXT, which may be another preloaded allocator.
  void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  libc_usable_size = reinterpret_cast<size_t (*)(void*)>(dlsym(libc, "malloc_usable_size"));
}

// The GNU C library keeps a block's size before it. Its own function for that follows the size
// to the next block, and so would crash before the library can name a bad free.
void fill_freed_plain(void* block) {
  const size_t with_header = static_cast<size_t*>(block)[-1] & ~size_t{15};
  if (with_header < 32 || with_header > kMaxBlockSize) return;
  // The first two words are how the library itself notices a double free.
  fill(static_cast<char*>(block) + 16, with_header - 32, kFreedPattern);
}

bool guards_memory() {
  static const bool guards = [] {
    if (!std::getenv("DANGLE_GUARD")) return false;
    if (getpagesize() != kPage) degraded("the fence needs pages of 4 KiB, and is off");
    return getpagesize() == kPage;
  }();
  return guards;
}

void enter(Mode wanted) {
  watch_faults();
  if (!guards_memory()) wanted = Mode::kObserving;
  if (wanted == Mode::kBatched && !python.path) python = python_module();
  const Locked locked;
  if (wanted == Mode::kBatched) {
    pool::begin_program();
    packed::begin_program();
  }
  if (wanted == Mode::kExact || wanted == Mode::kLearned) ring::prepare();
  mode = wanted;
}

std::atomic<bool> counts_blocks;
std::atomic<long> live_blocks;

void count_blocks(long change) {
  if (counts_blocks.load(std::memory_order_relaxed)) live_blocks += change;
}

// Before the program can change its environment.
[[gnu::constructor]] void read_settings() { guards_memory(); }

}  // namespace

void* allocate(size_t size, size_t alignment, bool zeroed, uintptr_t site) {
  count_blocks(1);
  const Mode now = current_mode();
  if (now == Mode::kIdle) return allocate_plain(size, alignment, zeroed);
  count(site);
  void* block = allocate_fenced(now, size, alignment, site);
  if (block && zeroed) std::memset(block, 0, size);
  if (!block) block = allocate_plain(size, alignment, zeroed);
  if (block && !zeroed && now != Mode::kObserving) fill(block, size, kNewPattern);
  if (learning::watching) learning::note_allocation(site, block, size);
  return block;
}

void release(void* block, uintptr_t site) {
  if (!block) return;
  count_blocks(-1);
  const Mode now = current_mode();
  if (now != Mode::kIdle) count(site);
  if (learning::watching) learning::note_free(block);
  if (packed::owns(block)) {
    if (const Locked locked; packed::release(block)) return;
    report_bad_free(block, packed::block_at(block));
  }
  if (pool::owns(block)) {
    if (const Locked locked; pool::release(block)) return;
    report_bad_free(block, pool::block_at(block));
  }
  if (ring::owns(block)) {
    if (release_exact(block)) return;
    report_bad_free(block, ring::block_at(block));
  }
  if (now >= Mode::kLearned) fill_freed_plain(block);
  __libc_free(block);
}

void* reallocate(void* block, size_t size, uintptr_t site) {
  if (!block) return allocate(size, 1, false, site);
  if (!is_fenced(block)) return __libc_realloc(block, size);
  void* moved = size ? allocate(size, 1, false, site) : nullptr;
  if (size && !moved) return nullptr;
  if (moved) std::memcpy(moved, block, std::min(size, usable_size(block)));
  release(block, site);
  return moved;
}

size_t usable_size(void* block) {
  if (is_fenced(block)) {
    const Block known = packed::owns(block) ? packed::block_at(block)
                        : pool::owns(block) ? pool::block_at(block)
                                            : ring::block_at(block);
    return known.live ? known.size : 0;
  }
  find_libc();
  return libc_usable_size(block);
}

bool is_fencing() { return current_mode() >= Mode::kLearned; }

}  // namespace fence

using namespace fence;

void dangle_fence_begin(int batched) {
  current_step = -1;
  enter(batched ? Mode::kBatched : Mode::kExact);
}

void dangle_fence_step(int step) {
  check_poison();
  const Locked locked;
  current_step = step;
  pool::next_step();
}

void dangle_fence_end() {
  check_poison();
  const Locked locked;
  mode = Mode::kIdle;
  current_step = -1;
  pool::end_program();
  packed::end_program();
}

void dangle_fence_count_sites(unsigned char* start, size_t size) {
  counter_mask = size - 1;
  counters = size ? start : nullptr;
}

long dangle_fence_live_blocks() {
  counts_blocks = true;
  return live_blocks;
}

int dangle_fence_worn() {
  return pool::live_pages() + ring::live_pages() + packed::used_bytes() / kPage > kWornPages;
}

void dangle_hook_cover(int everything) { enter(everything ? Mode::kExact : Mode::kLearned); }
