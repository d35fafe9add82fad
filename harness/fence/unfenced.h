// Blocks that the C library holds get only a pattern when they are freed. It is numbered, so that a
// fault on a pointer read from one still tells when that was.
#pragma once

#include "fence/block.h"

namespace fence::unfenced {

constexpr size_t kMostFilled = 256;  // Most of the pointers in a block lie at its start.
constexpr size_t kPatterns = 1 << 15;

void fill_freed(void* block);
// Of the block whose pattern leads to `address`, only the moment of its end; nothing if none does.
bool blame(uintptr_t address, Block& block);

}  // namespace fence::unfenced
