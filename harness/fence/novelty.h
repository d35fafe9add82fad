// Tells whether an allocation is of a kind that the program has seldom made. A lifetime bug belongs
// to the lines that make and drop an object, and shows the first time that they run as well as the
// thousandth.
#pragma once

#include <cstddef>

#include "fence/python_lines.h"

namespace fence::novelty {

// That of the running call of the binding, which is worked out once for each.
struct Occasion {
  Whereabouts whereabouts;
  uint32_t number;       // Differs from one call to the next.
  uint32_t allocations;  // So far.
};
Occasion& current_occasion();

// Whether the binding has allocated in any call that was no part of an import.
inline constinit bool has_begun_work = false;

// Counts the allocation. A kind is a call site, a size to within a factor of two, and whereabouts.
bool is_novel(uintptr_t site, size_t size, const Occasion& occasion);
// The same for a step of the user's own code, which is a call by itself. `instruction` is that of
// users_instruction.
bool is_novel(uint64_t what, uint64_t instruction);

}  // namespace fence::novelty
