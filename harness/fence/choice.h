// Chooses what to fence in a whole program: what the checked packages allocate, and what anyone
// allocates inside their entry points. A block costs microseconds and a page, so a long program is
// thinned, in an order that spares what a handle can point to.
#pragma once

#include "fence/block.h"

namespace fence::choice {

void check_code_under(const char* path);

// The place of the call site if its block is to be fenced, and otherwise 0.
uint32_t choose(uintptr_t caller);
uint32_t choose_for_python(
    uintptr_t caller);  // The same for Python's own allocator. Needs the GIL.

void note_release(const Block& block);
void note_reachable(const Block& block);  // From a handle.

// Blocks that were fenced, and those that might have outlived their call but were not.
struct Counts {
  uint64_t fenced, thinned;
};
inline constinit Counts counts{};

}  // namespace fence::choice
