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

}  // namespace fence
