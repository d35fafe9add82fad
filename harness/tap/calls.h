// The latest calls of entry points.
#pragma once

#include "tap/objects.h"

namespace tap {

// What a call was given besides its operands, also inside a list.
enum Given : uint8_t { kGivenNone = 1, kGivenNumber = 2, kGivenText = 4 };

struct Call {
  Tick began, ended;  // `ended` is 0 while it runs.
  Tick outer;         // The call that was running in this thread when it began.
  std::array<ObjectId, kMaxOperands> operands;
  ObjectId result;
  uint32_t largest;  // Of the blocks that it allocated.
  EntryId entry;
  uint16_t thread;
  uint8_t count, given;
  uint8_t kept;  // A bit for each operand whose reference count it raised.
  bool has_receiver, raised, was_refused;
};

size_t remembered_calls();
const Call& call_back(size_t distance);  // 0 is the latest to begin.
void note_refusal();                     // The running call was denied an allocation.
void forget_calls();                     // And their objects.

// The allocator that the tap is linked with defines this. A binding has handed out `object`.
void note_handle(Object object, size_t size);

}  // namespace tap
