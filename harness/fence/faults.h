// Turns a fault into a report, and then lets the process die of it.
#pragma once

#include "fence/block.h"

namespace fence {

// Takes the fatal signals. Handlers that the program sets, before or after, are still called for
// faults that are not the fence's.
void watch_faults();

// `block` is the one on the page of `address`.
[[noreturn]] void report_bad_free(const void* address, const Block& block);

// For a write that was noticed after the event, by what it left in a freed block.
[[noreturn]] void report_late_write(const Block& block);

// Copying a string that holds a pattern asks for terabytes, which would only raise MemoryError.
void report_if_pattern(size_t size);

}  // namespace fence
