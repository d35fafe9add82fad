// Stands in for the fence beside ASan, which finds the errors itself: adds the step, the test and
// the Python line of each site.
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "fence/basics.h"
#include "fence/deadline.h"
#include "fence/fence.h"
#include "fence/hook.h"
#include "fence/report.h"
#include "tap/calls.h"
#include "tap/facts.h"

namespace fence {
namespace {

// A cache by address: an entry that is lost costs a report its lines, nothing more.
struct History {
  uintptr_t block;
  Event allocated, freed;
  bool has_allocated, has_freed;
};
std::array<History, 1 << 19> histories;

// ASan hands out neighbouring addresses, so this touches few pages, unlike a hash.
History& history_of(uintptr_t block) {
  return histories[((block >> 4) + (mix(block >> 22) >> 45)) % histories.size()];
}

bool recording = false;

Event event_now() { return {current_place(), 0, tap::now()}; }

void on_allocation(const volatile void* start, size_t size) {
  const auto block = reinterpret_cast<uintptr_t>(start);
  tap::running.largest = std::max(tap::running.largest, size);
  note_progress();
  if (recording) history_of(block) = {block, event_now(), {}, true, false};
}

void on_free(const volatile void* start) {
  const auto block = reinterpret_cast<uintptr_t>(start);
  if (!recording) return;
  History& history = history_of(block);
  if (history.block != block) history = {.block = block};
  if (history.has_freed) return;  // A double free: the first is the one to name.
  history.freed = event_now();
  history.has_freed = true;
  tap::before_free(const_cast<const void*>(start));
  tap::note_free(const_cast<const void*>(start));
}

void on_death() {
  recording = false;
  Report report;
  const Block block = block_holding(
      __asan_report_present() ? reinterpret_cast<uintptr_t>(__asan_get_report_address()) : 0);
  if (const History& history = history_of(block.start);
      block.start && history.block == block.start) {
    if (history.has_allocated) report.site("allocated", history.allocated.place);
    if (history.has_freed) report.site("freed", history.freed.place);
  }
  report.site("used", current_place());
  tap::write_facts(report, block);
}

void start_recording() {
  static const int installed = __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
  __sanitizer_set_death_callback(on_death);
  recording = installed;
  watch_for_hangs();
}

}  // namespace

void report_hang() {
  {
    Report report;
    report.text("kind", "hang");
    report.text("detail", hang_detail());
    report.site("used", current_place());
    tap::write_facts(report, {});
  }
  raise(SIGKILL);
  _exit(1);
}

Block block_holding(uintptr_t address) {
  // Asking ASan is slow, and it dies of an address that it has no shadow for.
  constexpr uintptr_t kLowest = uintptr_t{1} << 46, kHighest = uintptr_t{1} << 47;
  if (address < kLowest || address >= kHighest) return {};
  void* start = nullptr;
  size_t size = 0;
  const char* region =
      __asan_locate_address(reinterpret_cast<void*>(address), nullptr, 0, &start, &size);
  Block block{reinterpret_cast<uintptr_t>(start), size};
  if (std::strcmp(region, "heap") != 0 || address - block.start > size) return {};
  block.live = !__asan_address_is_poisoned(start);
  if (const History& history = history_of(block.start); history.block == block.start) {
    block.allocated = history.allocated;
    block.freed = history.freed;
  }
  return block;
}

}  // namespace fence

using namespace fence;

void dangle_fence_begin(int) {
  current_step = -1;
  tap::forget_calls();
}
void dangle_fence_step(int step) { current_step = step; }
void dangle_fence_end() { current_step = -1; }
void dangle_hook_watch() { start_recording(); }

// ASan checks every allocation, and an instrumented build has coverage of its own.
void dangle_fence_count_sites(unsigned char*, size_t) {}
int dangle_fence_worn() { return 0; }
long dangle_fence_held_bytes() {
  return static_cast<long>(__sanitizer_get_current_allocated_bytes());
}
long dangle_fence_content(const void*) { return 0; }
long dangle_fence_older_blocks_freed() { return 0; }
void dangle_hook_check(const char*) {}
int dangle_hook_wrap_python_heap() { return 0; }
double dangle_hook_share_fenced() { return 1; }
void tap::note_handle(Object, size_t) {}

int dangle_hook_cover(int) {
  void* volatile block = std::malloc(8);
  std::free(block);
  return __asan_address_is_poisoned(block);
}
