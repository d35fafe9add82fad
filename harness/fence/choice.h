// Chooses what to fence in a whole program: what the checked packages allocate, and what anyone
// allocates inside their entry points. A page costs microseconds, so in a long program the pages go
// to what is done for the first time, and to what a handle can point to.
#pragma once

#include "fence/block.h"

namespace fence::choice {

void check_code_under(const char* path);

struct Choice {
  uint32_t site = 0;      // The place of the call site; 0 if the block is left alone.
  bool has_page = false;  // Otherwise it is for the quarantine.
};
Choice choose(uintptr_t caller, size_t size);
Choice choose_for_python(uintptr_t caller, size_t size);  // For its own allocator. Needs the GIL.

void note_allocation(Choice choice);  // It was carried out.
void note_release(const Block& block, bool had_page);
void note_reachable(const Block& block);  // From a handle.
// Whether a block that is being freed served only its own call, so that nothing should point to it.
bool is_scratch(const Block& block);

// Blocks that were given a page, and those that might have outlived their call but were not.
struct Counts {
  uint64_t fenced, thinned;
};
inline constinit Counts counts{};

}  // namespace fence::choice
