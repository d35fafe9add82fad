// Fences the machine code of a JIT, which is mapped and not allocated.
#pragma once

#include "fence/block.h"

namespace fence {

// The freed code at `address`; its start is 0 if there is none.
Block freed_code_at(uintptr_t address);

}  // namespace fence
