// The little of CPython that the tap needs, found at run time so that one build serves all
// versions.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstring>
#include <span>

namespace tap {

using Object = const char*;  // A PyObject.

template <typename T = const char*>
T field(const char* start, size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), start + offset, sizeof(T));
  return value;
}

// Offsets in a type object, past the header that every object has. No version has moved them.
enum TypeField : size_t {
  kTypeName = 8,
  kBasicSize = 16,
  kDealloc = 32,
  kVectorcallOffset = 40,
  kAsNumber = 80,
  kAsSequence = 88,
  kAsMapping = 96,
  kCallSlot = 112,
  kAsBuffer = 144,
  kTypeFlags = 152,
  kWeakListOffset = 192,
  kTypeBase = 240,
  kAllocSlot = 288,
  kNewSlot = 296,
  kTypeVectorcall = 384,
};
constexpr uint64_t kHasPreheader = 0x18, kHasCollector = 1 << 14, kIsInt = 1 << 24,
                   kIsList = 1 << 25, kIsTuple = 1 << 26, kIsBytes = 1 << 27, kIsText = 1 << 28,
                   kIsDict = 1 << 29;

struct Api {
  size_t header;  // The size of a bare object: 16, or 32 without the GIL.
  Object none, yes, no, float_type, tuple_type, module_type;
  const void* python_dealloc;  // Of every class that is defined in Python.
  const char* (*thread_state)();
  int (*is_subtype)(Object, Object);
  int (*next_item)(Object dict, ssize_t* position, Object* key, Object* value);
  Object (*call)(Object callable, ...);
  void (*retain)(Object), (*release)(Object);
  void (*fetch_error)(Object*, Object*, Object*), (*restore_error)(Object, Object, Object);
  void (*write_unraisable)(Object);
  Object (*error_occurred)();
  Object (*new_int)(ssize_t), (*new_tuple)(ssize_t), (*new_dict)();
  int (*set_tuple_item)(Object, ssize_t, Object), (*set_dict_item)(Object, Object, Object);
};
inline constinit Api api{};

bool find_api(size_t object_size, Object python_class);

inline bool has_gil() { return api.header == 16; }
inline bool is_free_threaded() { return api.header == 32; }
inline Object type_of(Object object) { return field(object, api.header - 8); }

template <typename T = const char*>
T type_field(Object type, TypeField which) {
  return field<T>(type, api.header + which);
}

inline uint64_t flags_of(Object object) {
  return type_field<uint64_t>(type_of(object), kTypeFlags);
}

inline int64_t references_to(Object object) {
  if (has_gil()) return field<uint32_t>(object, 0);
  return field<uint32_t>(object, 12) + (field<int64_t>(object, 16) >> 2);
}

// Of a list or a tuple; empty for anything else.
inline std::span<const Object> items_of(Object object) {
  const uint64_t flags = flags_of(object);
  if (!(flags & (kIsList | kIsTuple))) return {};
  const char* first = flags & kIsList ? field(object, api.header + 8)
                                      : object + type_field<size_t>(api.tuple_type, kBasicSize);
  return {reinterpret_cast<const Object*>(first), field<size_t>(object, api.header)};
}

// Where the allocation that holds an object begins.
inline uintptr_t block_of(Object object) {
  const uint64_t flags = flags_of(object);
  return reinterpret_cast<uintptr_t>(object) - (flags & kHasCollector && has_gil() ? 16 : 0) -
         (flags & kHasPreheader ? 16 : 0);
}

// Calls a Python callable for its effect, whether or not an exception is on its way. Its own
// exception goes to sys.unraisablehook.
void notify(Object callable, std::span<const Object> arguments);

}  // namespace tap
