// What the preloaded fence offers to a worker, which finds these with dlsym.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

// Fences every allocation from now on. If `batched`, freed memory is protected only at the next
// dangle_fence_step, which is much faster.
void dangle_fence_begin(int batched);

// Protects what was freed so far, and tags later allocations, frees and faults with `step`.
// Called before each step, and on entering and leaving a callback.
void dangle_fence_step(int step);

// Ends a program: stops fencing, and lets freed memory be used again.
void dangle_fence_end();

// From now on, bumps one of the `size` counters for each native call site that allocates or frees
// while fencing is on. `size` is a power of two.
void dangle_fence_count_sites(unsigned char* counters, size_t size);

// Nonzero once programs have leaked so much fenced memory, a page a block, that the worker should
// be replaced by a new fork.
int dangle_fence_worn();

// Blocks allocated less blocks freed, fenced or not, since the first call.
long dangle_fence_live_blocks();
}
#pragma GCC visibility pop
