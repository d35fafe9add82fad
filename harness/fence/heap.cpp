#include "fence/heap.h"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "fence/choice.h"
#include "fence/content.h"
#include "fence/deadline.h"
#include "fence/faults.h"
#include "fence/fence.h"
#include "fence/free_lists.h"
#include "fence/hook.h"
#include "fence/large.h"
#include "fence/packed.h"
#include "fence/poisoned.h"
#include "fence/pool.h"
#include "fence/quarantine.h"
#include "fence/report.h"
#include "fence/ring.h"
#include "fence/unfenced.h"
#include "tap/calls.h"
#include "tap/pointers.h"
#include "tap/threads.h"

extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* __libc_realloc(void* block, size_t size);
void __libc_free(void* block);
}

namespace fence {
namespace {

constexpr size_t kWornPages = 16384, kLargestFenced = size_t{1} << 34;

enum class Mode {
  kIdle,
  kObserving,  // Only counts call sites.
  kChosen,     // From here on, memory is filled with patterns.
  kExact,
  kBatched,
};
std::atomic<Mode> mode;
Mode current_mode() { return mode.load(std::memory_order_relaxed); }

unsigned char* counters = nullptr;
size_t counter_mask = 0;
tap::Tick program_began = 0;
bool packs_objects = true;  // In batched mode.
std::atomic<long> allocations_until_refusal;
size_t (*libc_usable_size)(void*);

void count(uintptr_t site) {
  if (counters) ++counters[(mix(site) >> 40) & counter_mask];
}

void give_way_in_call() {
  if (tap::widens_races && tap::is_in_native_call()) tap::pause_for_other_threads();
}

// For the slow paths: a successful malloc or free leaves errno alone.
class SavedErrno {
 public:
  ~SavedErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

[[gnu::noinline]] void* allocate_exact(size_t size, size_t alignment, uint32_t place) {
  const SavedErrno saved;
  const Event event = current_event();
  const Locked locked;
  return size > kMaxBlockSize ? large::allocate(size, event, place)
                              : ring::allocate(size, alignment, event, place);
}

[[gnu::noinline]] void release_exact(void* start) {
  const SavedErrno saved;
  const Event event = current_event();
  const bool is_small = ring::owns(start);
  Block block;
  {
    const Locked locked;
    block = is_small ? ring::block_at(start) : large::block_at(reinterpret_cast<uintptr_t>(start));
    if (is_small ? ring::release(start, event) : large::release(start, event))
      return choice::note_release(block, true);
  }
  report_bad_free(start, block);
}

void* allocate_chosen(choice::Choice choice, size_t size, size_t alignment) {
  void* block = nullptr;
  if (choice.has_page)
    block = allocate_exact(size, alignment, choice.site);
  else if (choice.site && size <= quarantine::kMaxSize && alignment <= alignof(max_align_t))
    block = (SavedErrno(), Locked(), quarantine::allocate(size, choice.site));
  if (block) choice::note_allocation(choice);
  return block;
}

[[gnu::noinline]] void release_into_quarantine(void* start) {
  const Block block = quarantine::block_at(start);
  if (!block.live || block.start != reinterpret_cast<uintptr_t>(start))
    report_bad_free(start, block);
  choice::note_release(block, false);
  if (choice::is_scratch(block)) return (Locked(), quarantine::discard(start));
  const Event event{.place = current_place_or_none(), .moment = tap::now()};
  Block written;
  {
    const Locked locked;
    written = quarantine::expire();
    if (!written.start && quarantine::release(start, event)) return;
  }
  if (written.start) report_late_write(written);
  report_bad_free(start, block);  // Another thread was quicker.
}

void* allocate_fenced(Mode now, size_t size, size_t alignment, uintptr_t site) {
  if (now >= Mode::kChosen && size > kLargestFenced) report_if_pattern(size);
  if (now < Mode::kChosen || alignment > kPage || size > kLargestFenced) return nullptr;
  if (now == Mode::kBatched && size <= kMaxBlockSize) {
    const Locked locked;
    const bool small_object =
        packs_objects && is_in_python(site) && size <= packed::kMaxSize && alignment == 1;
    void* block = small_object ? packed::allocate(size) : nullptr;
    return block ? block : pool::allocate(size, alignment);
  }
  if (now != Mode::kChosen) return allocate_exact(size, alignment, 0);
  return allocate_chosen(choice::choose(site, size), size, alignment);
}

bool is_large(const void* start) {
  if (!large::may_own(start)) return false;
  const Locked locked;
  return large::block_at(reinterpret_cast<uintptr_t>(start)).start != 0;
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

bool is_to_guard = false;

// False if it was to protect memory, and cannot.
bool enter(Mode wanted) {
  watch_faults();
  if (!guards_memory()) wanted = Mode::kObserving;
  python_module();  // Looked up now, since malloc must not do that.
  bool is_armed = false;
  {
    const Locked locked;
    if (wanted == Mode::kBatched) {
      pool::begin_program();
      packed::begin_program();
    }
    is_armed = (wanted != Mode::kExact && wanted != Mode::kChosen) || ring::prepare();
    mode = wanted;
    tap::widens_races = tap::is_free_threaded() && wanted >= Mode::kChosen;
  }
  bypass_free_lists(wanted == Mode::kExact || (wanted == Mode::kBatched && !packs_objects));
  return is_armed && (wanted != Mode::kObserving || !is_to_guard);
}

std::atomic<bool> counts_blocks;
std::atomic<long> live_blocks;

// Before the program can change its environment.
[[gnu::constructor]] void read_settings() { guards_memory(); }

}  // namespace

bool guards_memory() {
  static const bool guards = [] {
    is_to_guard = std::getenv("DANGLE_GUARD") != nullptr;
    if (!is_to_guard) return false;
    if (getpagesize() != kPage) degraded("the fence needs pages of 4 KiB, and is off");
    return getpagesize() == kPage;
  }();
  return guards;
}

bool is_fenced(const void* block) {
  return packed::owns(block) || pool::owns(block) || ring::owns(block) || quarantine::owns(block) ||
         is_large(block);
}

void count_blocks(long change) {
  if (counts_blocks.load(std::memory_order_relaxed)) live_blocks += change;
}

bool is_refused() {
  if (allocations_until_refusal.load(std::memory_order_relaxed) <= 0 || !tap::is_in_native_call() ||
      tap::running.call == 0)
    return false;
  if (--allocations_until_refusal > 0) return false;
  tap::note_refusal();
  errno = ENOMEM;
  return was_refused = true;
}

void* allocate(size_t size, size_t alignment, bool zeroed, uintptr_t site) {
  const Mode now = current_mode();
  if (now != Mode::kIdle && is_refused()) return nullptr;
  count_blocks(1);
  if (now == Mode::kIdle) return allocate_plain(size, alignment, zeroed);
  count(site);
  note_progress();
  give_way_in_call();
  if (!is_in_python(site)) tap::running.largest = std::max(tap::running.largest, size);
  void* block = allocate_fenced(now, size, alignment, site);
  if (block && zeroed && size <= kMaxBlockSize) std::memset(block, 0, size);
  if (block && !zeroed) fill(block, size, kNewPattern);
  if (block) return block;
  block = allocate_plain(size, alignment, zeroed);
  if (block && !zeroed && now != Mode::kObserving)
    fill(block, std::min(size, unfenced::kMostFilled), kNewPattern);
  return block;
}

void* allocate_small_object(size_t size, bool zeroed, uintptr_t site) {
  if (current_mode() != Mode::kChosen) return nullptr;
  const choice::Choice choice = choice::choose_for_python(site, size);
  void* block = choice.site ? allocate_chosen(choice, size, 1) : nullptr;
  if (!block) return nullptr;
  count_blocks(1);
  fill(block, size, zeroed ? 0 : kNewPattern);
  return block;
}

uint32_t choose_for_python(size_t size, uintptr_t site) {
  const Mode now = current_mode();
  if (now == Mode::kIdle) return 0;
  count(site);
  note_progress();
  if (!is_in_python(site)) tap::running.largest = std::max(tap::running.largest, size);
  if (now != Mode::kChosen) return now > Mode::kChosen;
  const choice::Choice choice = choice::choose_for_python(site, size);
  return choice.has_page ? choice.site : 0;
}

void* allocate_for_python(size_t size, bool zeroed, uintptr_t site, uint32_t place) {
  const Mode now = current_mode();
  void* block = now == Mode::kChosen && size <= kLargestFenced
                    ? allocate_chosen({place, true}, size, 1)
                    : allocate_fenced(now, size, 1, site);
  if (!block) return nullptr;
  count_blocks(1);
  if (zeroed && size <= kMaxBlockSize) std::memset(block, 0, size);
  if (!zeroed) fill(block, size, kNewPattern);
  return block;
}

Event event_for_python() {
  const Mode now = current_mode();
  if (now == Mode::kChosen || now == Mode::kExact) return current_event();
  return {.place = {.step = current_step}, .moment = tap::now()};
}

tap::Tick start_of_program() { return program_began; }

void release(void* block, uintptr_t site) {
  tap::before_free(block);
  if (!block) return;
  count_blocks(-1);
  const Mode now = current_mode();
  if (now != Mode::kIdle) count(site);
  if (packed::owns(block)) {
    if (!(Locked(), packed::release(block))) report_bad_free(block, packed::block_at(block));
  } else if (pool::owns(block)) {
    if (!(Locked(), pool::release(block))) report_bad_free(block, pool::block_at(block));
  } else if (quarantine::owns(block)) {
    release_into_quarantine(block);
  } else if (ring::owns(block) || is_large(block)) {
    release_exact(block);
  } else {
    if (now >= Mode::kChosen) unfenced::fill_freed(block);
    tap::note_free(block);
    return __libc_free(block);
  }
  tap::note_free(block);  // After the block's own end, as for those that its destructor freed.
  give_way_in_call();
}

void* reallocate(void* block, size_t size, uintptr_t site) {
  if (!block) return allocate(size, 1, false, site);
  // In a binding's call, a block that the C library has so far moves behind the fence.
  if (!is_fenced(block) && !(is_fencing() && tap::is_in_native_call() && size <= kMaxBlockSize))
    return __libc_realloc(block, size);
  void* moved = size ? allocate(size, 1, false, site) : nullptr;
  if (size && !moved) return nullptr;
  if (moved) std::memcpy(moved, block, std::min(size, usable_size(block)));
  release(block, site);
  return moved;
}

size_t usable_size(void* block) {
  if (is_fenced(block)) {
    const Block known = packed::owns(block)       ? packed::block_at(block)
                        : pool::owns(block)       ? pool::block_at(block)
                        : quarantine::owns(block) ? quarantine::block_at(block)
                        : ring::owns(block)
                            ? ring::block_at(block)
                            : (Locked(), large::block_at(reinterpret_cast<uintptr_t>(block)));
    return known.live ? known.size : 0;
  }
  find_libc();
  return libc_usable_size(block);
}

Block block_holding(uintptr_t address) {
  if (address < kPage) return {};  // As are most words that a search for pointers reads.
  const auto* pointer = reinterpret_cast<const void*>(address);
  Block block;
  if (packed::owns(pointer))
    block = packed::block_around(address);
  else if (pool::owns(pointer))
    block = pool::is_taken(pointer) ? pool::block_at(pointer) : Block{};
  else if (quarantine::owns(pointer))
    block = quarantine::block_at(pointer);
  else
    block = ring::owns(pointer) ? ring::block_at(pointer) : large::block_at(address);
  if (!block.start) return poisoned::block_around(address);
  return address - block.start <= block.size ? block : Block{};
}

bool is_fencing() { return current_mode() >= Mode::kChosen; }

}  // namespace fence

using namespace fence;

void tap::note_handle(Object object, size_t size) {
  constexpr int kDeepest = 3;
  if (current_mode() != Mode::kChosen) return;
  choice::note_reachable(block_holding(reinterpret_cast<uintptr_t>(object)));
  read_or_give_up([&] {
    follow_pointers(object, size, kDeepest, [](const Block& block, int) {
      choice::note_reachable(block);
      return true;
    });
  });
}

void dangle_fence_begin(int batched) {
  current_step = -1;
  find_libc();
  tap::forget_calls();
  program_began = ++tap::ticks;
  packs_objects = batched == 1;
  enter(batched ? Mode::kBatched : Mode::kExact);
}

void dangle_fence_step(int step) {
  check_poison();
  const Locked locked;
  current_step = step;
  pool::next_step();
}

void dangle_fence_exact(int is_on) {
  const Locked locked;
  pool::set_exact(is_on != 0);
}

void dangle_fence_end() {
  check_poison();
  const Locked locked;
  mode = Mode::kIdle;
  allocations_until_refusal = 0;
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

int dangle_fence_dangles(const char* object, int since_step) {
  constexpr int kDeepest = 4;
  if (!tap::on_new_type) return 0;
  volatile bool found = false;
  read_or_give_up([&] {
    const auto size = tap::type_field<size_t>(tap::type_of(object), tap::kBasicSize);
    tap::follow_pointers(object, size, kDeepest, [&](const Block& block, int) {
      if (!block.live && block.freed.place.step >= since_step &&
          block.allocated.place.step < block.freed.place.step &&
          block.freed.moment.tick >= program_began)
        found = true;
      return !found;
    });
  });
  return found;
}

long dangle_fence_content(const void* object) { return content_of(object, program_began); }

long dangle_fence_held_bytes() { return pool::measures.held_bytes; }
long dangle_fence_older_blocks_freed() { return pool::measures.older_blocks_freed; }

int dangle_refuse_allocation(long number) {
  allocations_until_refusal = number;
  return std::exchange(was_refused, false);
}

int dangle_hook_cover(int everything) {
  find_libc();
  return enter(everything ? Mode::kExact : Mode::kChosen);
}

void dangle_hook_check(const char* path) { choice::check_code_under(path); }

double dangle_hook_share_fenced() {
  const auto [fenced, thinned] = choice::counts;
  return thinned ? static_cast<double>(fenced) / static_cast<double>(fenced + thinned) : 1;
}
