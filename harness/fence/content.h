// Measures how much an object holds, by following its pointers through the program's blocks.
#pragma once

#include "fence/block.h"

namespace fence {

// The live blocks, allocated from `since` on, that can be reached; doubled for each level of them.
long content_of(const void* object, tap::Tick since);

}  // namespace fence
