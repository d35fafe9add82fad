// Wraps Python's own allocator for small objects, which does not call malloc for each. Objects
// that a binding makes can then be fenced, and the tap sees every death.
#include <algorithm>

#include "fence/choice.h"
#include "fence/heap.h"
#include "fence/hook.h"
#include "fence/object_heap.h"
#include "fence/python_allocator.h"
#include "fence/quarantine.h"
#include "fence/ring.h"
#include "tap/objects.h"

namespace fence {
namespace {

#define CALLER reinterpret_cast<uintptr_t>(__builtin_return_address(0))

constexpr size_t kLargestSmall = 512;  // Python passes larger requests on to malloc.

std::array<Allocator, kObjectDomain + 1> inner;  // By domain.

const Allocator& inner_of(void* context) { return *static_cast<const Allocator*>(context); }

bool is_ours(const void* block) { return ring::owns(block) || quarantine::owns(block); }

void* allocate_for(const Allocator& python, size_t size, uintptr_t caller) {
  if (size <= kLargestSmall) {
    if (is_refused()) return nullptr;
    if (void* block = allocate_small_object(size, false, caller)) return block;
  }
  return python.allocate(python.context, size);
}

void* on_allocate(void* context, size_t size) {
  return allocate_for(inner_of(context), size, CALLER);
}

void* on_allocate_zeroed(void* context, size_t count, size_t size) {
  const Allocator& python = inner_of(context);
  const bool is_small =
      count <= kLargestSmall && size <= kLargestSmall && count * size <= kLargestSmall;
  void* block = is_small ? allocate_small_object(count * size, true, CALLER) : nullptr;
  return block ? block : python.allocate_zeroed(python.context, count, size);
}

void on_release(void* context, void* block) {
  if (is_ours(block)) return release(block, CALLER);
  tap::before_free(block);
  tap::note_free(block);
  inner_of(context).release(inner_of(context).context, block);
}

void* on_reallocate(void* context, void* block, size_t size) {
  const Allocator& python = inner_of(context);
  if (!block) return allocate_for(python, size, CALLER);
  if (!is_ours(block)) return python.reallocate(python.context, block, size);
  void* moved = allocate_for(python, size, CALLER);
  if (!moved) return nullptr;
  std::memcpy(moved, block, std::min(size, usable_size(block)));
  release(block, CALLER);
  return moved;
}

}  // namespace
}  // namespace fence

using namespace fence;

int dangle_hook_wrap_python_heap() {
  if (tap::is_free_threaded()) return wrap_object_heap();
  if (inner[kObjectDomain].allocate) return 1;
  for (const int domain : {kMemoryDomain, kObjectDomain}) {
    if (!get_allocator(domain, inner[domain])) return 0;
    set_allocator(domain,
                  {&inner[domain], on_allocate, on_allocate_zeroed, on_reallocate, on_release});
  }
  return 1;
}
