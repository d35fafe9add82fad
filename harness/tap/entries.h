// The entry points that have been tapped.
#pragma once

#include <array>

#include "fence/python_lines.h"
#include "tap/moment.h"
#include "tap/python_api.h"

namespace tap {

// Keep these two in step with python/dangle/hook/dangle_tap.py.
enum class Form { kFunction, kMethodDescriptor, kGetSet, kSlotWrapper, kVectorcall, kSharedCall };
enum class Purpose : uint8_t {
  kCall,
  kGet,
  kSet,
  kInit,
  kNew,
  kMake,  // It only allocates an instance, which is no call of its own.
};

// How a function takes its arguments, after the first, which is always an object.
enum class Shape : uint8_t {
  kNone,
  kOne,
  kTwo,  // The second may be null or None, to say that it is absent.
  kTuple,
  kKeywords,    // A tuple, and a dictionary or null.
  kArray,       // With its length.
  kNamedArray,  // And a tuple of names, or null.
  kClassArray,  // The same, after the defining class.
  kIndex,
  kIndexValue,
  kComparison,  // One, and the operator's number.
};

struct Entry {
  using Function = void* (*)(void*, void*, void*, void*, void*);
  Function original;
  Object owner;  // The class of its receiver; null if it has none.
  fence::Name name;
  Shape shape;
  Purpose purpose;
  bool takes_first;          // Its first argument is an operand, whatever its type.
  bool returns_status;       // A number, which is -1 on failure, in place of an object.
  bool is_shared;            // It serves many callables, and the first argument says which.
  uint32_t results;          // How many it has given.
  uint32_t unpaid;           // Times that it returned None, True or False without a new reference,
  fence::Place last_unpaid;  // and where it last did.
};

constexpr size_t kMaxEntries = 1 << 16;
inline constinit std::array<Entry, kMaxEntries> entries{};  // The first stands for none.
inline size_t entry_count = 1;

EntryId entry_of_callable(Object callable);  // For a shared entry; 0 if it was never named.

}  // namespace tap
