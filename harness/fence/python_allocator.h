// Python's interface for putting functions before its allocators.
#pragma once

#include "fence/basics.h"

namespace fence {

constexpr int kMemoryDomain = 1, kObjectDomain = 2;

// PyMemAllocatorEx.
struct Allocator {
  void* context;
  void* (*allocate)(void*, size_t);
  void* (*allocate_zeroed)(void*, size_t, size_t);
  void* (*reallocate)(void*, void*, size_t);
  void (*release)(void*, void*);
};

inline bool get_allocator(int domain, Allocator& allocator) {
  void (*get)(int, Allocator*) = nullptr;
  if (look_up(get, "PyMem_GetAllocator")) get(domain, &allocator);
  return get != nullptr;
}

inline void set_allocator(int domain, Allocator allocator) {
  void (*set)(int, Allocator*) = nullptr;
  if (look_up(set, "PyMem_SetAllocator")) set(domain, &allocator);
}

}  // namespace fence
