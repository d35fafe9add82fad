// The fence's functions in front of the allocator of a free-threaded Python.
//
// Two things keep an object from having a page of its own. The collector finds its objects by
// walking mimalloc's heaps, so those must stay there. And a thread that reads a list or a
// dictionary without a lock may touch the count of an object that another has just freed, so no
// object's page may close while there are two threads. All such objects are poisoned instead.
#include "fence/object_heap.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "fence/choice.h"
#include "fence/faults.h"
#include "fence/heap.h"
#include "fence/poisoned.h"
#include "fence/python_allocator.h"
#include "tap/objects.h"
#include "tap/threads.h"

namespace fence {
namespace {

#define CALLER reinterpret_cast<uintptr_t>(__builtin_return_address(0))

constexpr size_t kPreheader = 16;  // A managed dictionary and list of weak references.
constexpr size_t kCounts = 24;     // What comes before an object's type.

std::array<Allocator, kObjectDomain + 1> inner;  // By domain.
const char* (*attached_thread)();

// A thread's state has a pointer to the heap that the next object will come from. Its heaps follow
// in a row: one for raw memory, and then those of `Heap`.
struct {
  size_t pointer, plain;  // The offsets in the state of that pointer, and of Heap::kPlain.
  size_t stride;          // The size of a heap; 0 until they are found.
} heaps;
enum class Heap : uint8_t { kPlain, kCollected, kCollectedWithPreheader };

Heap heap_of(const char* thread) {
  return static_cast<Heap>((tap::field(thread, heaps.pointer) - thread - heaps.plain) /
                           heaps.stride);
}

// No table has those offsets, so the state is compared with itself as it was while a list was made.
bool find_heaps() {
  static std::array<uintptr_t, 4096> during;
  const char* (*make)(const char*, ssize_t) = nullptr;
  const char* list_type = nullptr;
  if (!look_up(make, "PyType_GenericAlloc") || !look_up(list_type, "PyList_Type")) return false;
  Allocator spy = inner[kObjectDomain];
  spy.allocate = [](void* context, size_t size) {
    const auto* state = reinterpret_cast<const volatile uintptr_t*>(attached_thread());
    read_or_give_up([&] {
      for (size_t at = 0; at < during.size(); ++at) during[at] = state[at];
    });
    return inner[kObjectDomain].allocate(context, size);
  };
  set_allocator(kObjectDomain, spy);
  const char* list = make(list_type, 0);
  set_allocator(kObjectDomain, inner[kObjectDomain]);
  tap::api.release(list);
  const auto start = reinterpret_cast<uintptr_t>(attached_thread());
  for (size_t at = 0; at < during.size(); ++at) {
    const size_t offset = at * sizeof(uintptr_t), collected = during[at] - start;
    if (collected >= sizeof during) continue;
    const size_t plain = tap::field<uintptr_t>(attached_thread(), offset) - start;
    if (plain >= collected || offset + sizeof(void*) + (collected - plain) != plain) continue;
    heaps = {offset, plain, collected - plain};
    return true;
  }
  return false;
}

// Fenced objects that were freed among threads wait here for one to be alone. The first word of
// each, which named its owner, leads to the next. The list changes only under the lock, since a
// thread that is alone in its interpreter may still run beside those of another.
std::atomic<void*> parked;

void release_inner(int domain, void* block) { inner[domain].release(inner[domain].context, block); }

void let_go_of_expired(bool is_only_thread, uintptr_t site) {
  while (void* block = poisoned::take_expired(start_of_program())) {
    if (!is_fenced(block)) {
      release_inner(kObjectDomain, block);
    } else {
      const Locked locked;
      *static_cast<void**>(block) = parked.exchange(block);
    }
  }
  if (!is_only_thread || !parked) return;
  for (void* block = (Locked(), parked.exchange(nullptr)); block;)
    release(std::exchange(block, *static_cast<void**>(block)), site);
}

void* allocate_in(int domain, size_t size, bool zeroed, uintptr_t site) {
  if (is_refused()) return nullptr;
  if (tap::is_in_native_call()) tap::give_way();
  const char* thread = attached_thread();
  const uint32_t place = thread ? choose_for_python(size, site) : 0;
  const Heap heap = place && domain == kObjectDomain ? heap_of(thread) : Heap::kPlain;
  if (place && (domain != kObjectDomain || (heap == Heap::kPlain && tap::is_only_thread())))
    if (void* block = allocate_for_python(size, zeroed, site, place)) return block;

  const Allocator& python = inner[domain];
  void* block = zeroed ? python.allocate_zeroed(python.context, 1, size)
                       : python.allocate(python.context, size);
  if (!block) return nullptr;
  count_blocks(1);
  const size_t offset = heap == Heap::kCollectedWithPreheader ? kPreheader : 0;
  if (!place || domain != kObjectDomain || size < offset + poisoned::kSmallest ||
      size > poisoned::kLargest)
    return block;
  if (!zeroed)
    fill(static_cast<char*>(block) + offset + kCounts, size - offset - kCounts, kNewPattern);
  choice::note_allocation({place, false});
  poisoned::follow({.start = reinterpret_cast<uintptr_t>(block),
                    .size = size,
                    .live = true,
                    .allocated = event_for_python(),
                    .site = place},
                   offset);
  return block;
}

void release_in(int domain, void* block, uintptr_t site) {
  if (!block) return;
  tap::number_thread();
  tap::before_free(block);
  const bool has_page = is_fenced(block);
  const bool is_alone = tap::is_only_thread();
  if (has_page && domain == kObjectDomain && !is_alone) {
    const Block known = (Locked(), block_holding(reinterpret_cast<uintptr_t>(block)));
    if (known.live && known.size >= poisoned::kSmallest) poisoned::follow(known, 0);
  }
  // In either domain: mimalloc lets PyMem_Free release what PyObject_Malloc gave.
  const Block followed = poisoned::block_at(block);
  if (has_page && !followed.start) return release(block, site);
  if (!has_page) count_blocks(-1);
  if (!followed.start) {
    tap::note_free(block);
    return release_inner(domain, block);
  }
  if (!poisoned::hold(block, event_for_python(), is_alone)) report_bad_free(block, followed);
  if (!has_page) choice::note_release(followed, false);
  tap::note_free(block);
  let_go_of_expired(is_alone, site);
  if (tap::is_in_native_call()) tap::give_way();
}

template <int kDomain>
void* on_allocate(void*, size_t size) {
  return allocate_in(kDomain, size, false, CALLER);
}

// Python has checked the product for overflow.
template <int kDomain>
void* on_allocate_zeroed(void*, size_t count, size_t size) {
  return allocate_in(kDomain, count * size, true, CALLER);
}

template <int kDomain>
void on_release(void*, void* block) {
  release_in(kDomain, block, CALLER);
}

template <int kDomain>
void* on_reallocate(void* context, void* block, size_t size) {
  if (!block) return allocate_in(kDomain, size, false, CALLER);
  const bool has_page = is_fenced(block);
  const size_t before = has_page ? usable_size(block) : poisoned::block_at(block).size;
  if (!has_page && before == 0) return inner[kDomain].reallocate(context, block, size);
  void* moved = allocate_in(kDomain, size, false, CALLER);
  if (!moved) return nullptr;
  std::memcpy(moved, block, std::min(size, before));
  release_in(kDomain, block, CALLER);
  return moved;
}

// With nothing to fence, the tap still has to see each death. Python goes on counting its blocks,
// as a script about a leak needs, only while the function that allocates is its own.
template <int kDomain>
void wrap(bool guards) {
  Allocator ours = inner[kDomain];
  ours.release = on_release<kDomain>;
  if (guards) {
    ours.allocate = on_allocate<kDomain>;
    ours.allocate_zeroed = on_allocate_zeroed<kDomain>;
    ours.reallocate = on_reallocate<kDomain>;
  }
  if (guards || kDomain == kObjectDomain) set_allocator(kDomain, ours);
}

}  // namespace

bool wrap_object_heap() {
  if (heaps.stride) return true;  // Another interpreter of this process has done it.
  // The collector knows where a debugging allocator puts an object only while that is outermost.
  const char* (*allocator_name)() = nullptr;
  if (!look_up(allocator_name, "_PyMem_GetCurrentAllocatorName") || !allocator_name() ||
      std::strcmp(allocator_name(), "mimalloc") != 0 ||
      !look_up(attached_thread, "PyThreadState_GetUnchecked") ||
      !get_allocator(kMemoryDomain, inner[kMemoryDomain]) ||
      !get_allocator(kObjectDomain, inner[kObjectDomain]) || !find_heaps())
    return false;
  wrap<kMemoryDomain>(guards_memory());
  wrap<kObjectDomain>(guards_memory());
  return true;
}

}  // namespace fence
