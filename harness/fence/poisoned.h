// Python objects that cannot have a page of their own in a free-threaded build. When one is freed
// it is held back for a while, with a pattern in place of its type and its fields.
#pragma once

#include "fence/block.h"

namespace fence::poisoned {

constexpr size_t kSmallest = 32;    // The size of a bare object.
constexpr size_t kLargest = kPage;  // Of those that have no page.

// Starts to follow a live block, whose object begins `object_offset` bytes into it. One that is
// followed already stays as it is, so that of two threads which free it at once, one is caught.
void follow(const Block& block, size_t object_offset);
Block block_at(const void* start);  // Its start is 0 if it is not followed.

// Poisons a followed block, and holds it. False if it was freed already.
bool hold(void* start, const Event& event, bool is_only_thread);
// Forgets and returns the block that was held longest, if too many are held or if it was freed
// before `since`. Otherwise null.
void* take_expired(tap::Tick since);

// These two take no lock, so that a signal handler can call them.
Block block_around(uintptr_t address);      // Sure to find it from its first 512 bytes.
Block block_blamed_for(uintptr_t address);  // Whose pattern leads there.

}  // namespace fence::poisoned
