// Stands in for the fence beside ASan, which finds the errors itself: adds the step, the test and
// the Python line of each site.
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>

#include <array>

#include "fence/basics.h"
#include "fence/fence.h"
#include "fence/hook.h"
#include "fence/report.h"

namespace fence {
namespace {

// A cache by address: an entry that is lost costs a report its lines, nothing more.
struct History {
  uintptr_t block;
  Place allocated, freed;
  bool has_allocated, has_freed;
};
std::array<History, 1 << 19> histories;

// ASan hands out neighbouring addresses, so this touches few pages, unlike a hash.
History& history_of(uintptr_t block) {
  return histories[((block >> 4) + (mix(block >> 22) >> 45)) % histories.size()];
}

bool recording = false;

void on_allocation(const volatile void* start, size_t) {
  const auto block = reinterpret_cast<uintptr_t>(start);
  if (recording) history_of(block) = {block, current_place(), {}, true, false};
}

void on_free(const volatile void* start) {
  const auto block = reinterpret_cast<uintptr_t>(start);
  if (!recording) return;
  History& history = history_of(block);
  if (history.block != block) history = {.block = block};
  if (history.has_freed) return;  // A double free: the first is the one to name.
  history.freed = current_place();
  history.has_freed = true;
}

void on_death() {
  recording = false;
  Report report;
  void* start = nullptr;
  size_t size = 0;
  if (__asan_report_present() && __asan_get_report_address())
    __asan_locate_address(__asan_get_report_address(), nullptr, 0, &start, &size);
  const auto block = reinterpret_cast<uintptr_t>(start);
  if (const History& history = history_of(block); block && history.block == block) {
    if (history.has_allocated) report.site("allocated", history.allocated);
    if (history.has_freed) report.site("freed", history.freed);
  }
  report.site("used", current_place());
}

void start_recording() {
  static const int installed = __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
  __sanitizer_set_death_callback(on_death);
  recording = installed;
}

}  // namespace
}  // namespace fence

using namespace fence;

// A worker's failure is replayed as a script, which is where the lines are worth their cost.
void dangle_fence_begin(int) { current_step = -1; }
void dangle_fence_step(int step) { current_step = step; }
void dangle_fence_end() { current_step = -1; }
void dangle_hook_watch() { start_recording(); }

// ASan checks every allocation, and an instrumented build has coverage of its own.
void dangle_fence_count_sites(unsigned char*, size_t) {}
int dangle_fence_worn() { return 0; }
void dangle_hook_cover(int) {}
void dangle_hook_learn(int) {}
void dangle_hook_deadline(double) {}
