// Decides which allocations are fenced; the rest go to the C library. `site` is the caller.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fence {

void* allocate(size_t size, size_t alignment, bool zeroed, uintptr_t site);
void* reallocate(void* block, size_t size, uintptr_t site);
void release(void* block, uintptr_t site);
size_t usable_size(void* block);

bool is_fencing();

// For Python's own allocator. Null if the object is not to be fenced.
void* allocate_small_object(size_t size, bool zeroed, uintptr_t site);

bool is_refused();  // Counts one allocation towards dangle_refuse_allocation.
inline thread_local bool was_refused = false;

}  // namespace fence
