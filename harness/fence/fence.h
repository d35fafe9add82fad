// What the preloaded fence offers to a worker, which finds these with dlsym.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

// Fences every allocation from now on. If `batched`, freed memory is protected only at the next
// dangle_fence_step, which is much faster. With 1, Python's small objects are only poisoned; with 2
// they get pages like the rest.
void dangle_fence_begin(int batched);

// Protects what was freed so far, and tags later allocations, frees and faults with `step`.
// Called before each step, and on entering and leaving a callback.
void dangle_fence_step(int step);

// In batched mode: while on, memory is protected as soon as it is freed, however short its life.
void dangle_fence_exact(int is_on);

// Ends a program: stops fencing, and lets freed memory be used again.
void dangle_fence_end();

// From now on, bumps one of the `size` counters for each native call site that allocates or frees
// while fencing is on. `size` is a power of two.
void dangle_fence_count_sites(unsigned char* counters, size_t size);

// Nonzero once programs have leaked so much fenced memory, a page a block, that the worker should
// be replaced by a new fork.
int dangle_fence_worn();

// Whether a few pointers lead from the object to a block that was freed in or after that step.
int dangle_fence_dangles(const char* object, int since_step);

// How much the object holds, as in content.h; 0 if that cannot be told.
long dangle_fence_content(const void* object);

// In batched mode: the bytes that calls of a binding have allocated and that are still live, and
// how many blocks of earlier steps such calls have freed.
long dangle_fence_held_bytes();
long dangle_fence_older_blocks_freed();

// Makes the binding's allocation of this number fail, counting from 1; 0 ends that. Returns whether
// one was refused since the last call. Scripts call it too.
int dangle_refuse_allocation(long number);

// Blocks allocated less blocks freed, fenced or not, since the first call.
long dangle_fence_live_blocks();
}
#pragma GCC visibility pop
