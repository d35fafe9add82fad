// Decides which allocations are fenced; the rest go to the C library. `site` is the caller.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fence/stacks.h"

namespace fence {

void* allocate(size_t size, size_t alignment, bool zeroed, uintptr_t site);
void* reallocate(void* block, size_t size, uintptr_t site);
void release(void* block, uintptr_t site);
size_t usable_size(void* block);

bool guards_memory();  // Whether this process is to be fenced at all.
bool is_fencing();
bool is_fenced(const void* block);

// For Python's own allocator. Null if the object is not to be fenced.
void* allocate_small_object(size_t size, bool zeroed, uintptr_t site);

// For that of a free-threaded build, which serves every size in every mode. The first gives the
// place of the call site, or 0 if its block is to go unchecked.
uint32_t choose_for_python(size_t size, uintptr_t site);
void* allocate_for_python(size_t size, bool zeroed, uintptr_t site, uint32_t place);
Event event_for_python();        // As detailed as the mode wants it.
void count_blocks(long change);  // For dangle_fence_live_blocks.
tap::Tick start_of_program();    // 0 outside a worker.

bool is_refused();  // Counts one allocation towards dangle_refuse_allocation.
inline thread_local bool was_refused = false;

}  // namespace fence
