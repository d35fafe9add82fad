// Replaces every allocation function of C and C++.
#include <dlfcn.h>
#include <malloc.h>

#include <bit>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "fence/basics.h"
#include "fence/heap.h"
#include "fence/quarantine.h"
#include "fence/ring.h"

#define CALLER reinterpret_cast<uintptr_t>(__builtin_return_address(0))
#define EXPORT __attribute__((visibility("default")))

using fence::allocate;
using fence::kPage;
using fence::release;
using std::align_val_t;
using std::nothrow_t;

namespace {

// Saturates, so that the allocation fails.
size_t product(size_t count, size_t size) {
  size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

void* allocate_aligned(size_t alignment, size_t size, uintptr_t site) {
  return allocate(size, alignment <= kPage ? std::bit_ceil(alignment) : alignment, false, site);
}

// Only the target's own C++ runtime can call its new-handler and throw std::bad_alloc.
void* allocate_or_throw(size_t size, size_t alignment, uintptr_t site) {
  const bool refused_before = fence::was_refused;
  if (void* block = allocate(size, alignment, false, site)) return block;
  if (fence::was_refused && !refused_before) size = SIZE_MAX / 2;  // Or the next try would succeed.
  for (const char* name : {"libstdc++.so.6", "libc++.so.1"}) {
    void* runtime = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (void* original = runtime ? dlsym(runtime, "_ZnwmSt11align_val_t") : nullptr)
      return reinterpret_cast<void* (*)(size_t, size_t)>(original)(size, alignment);
  }
  std::abort();
}

constexpr size_t kUsual = alignof(max_align_t);

}  // namespace

extern "C" {

EXPORT void* malloc(size_t size) noexcept { return allocate(size, 1, false, CALLER); }
EXPORT void free(void* block) noexcept { release(block, CALLER); }
EXPORT void free_sized(void* block, size_t) noexcept { release(block, CALLER); }
EXPORT void free_aligned_sized(void* block, size_t, size_t) noexcept { release(block, CALLER); }
EXPORT size_t malloc_usable_size(void* block) noexcept { return fence::usable_size(block); }
// mallinfo2, by which a script reads a leak, with the fence's pages among the bytes in use.
struct HeapFigures {
  size_t others[7], in_use, rest[2];
};
EXPORT HeapFigures heap_figures() noexcept asm("mallinfo2");
HeapFigures heap_figures() noexcept {
  const auto libc = reinterpret_cast<HeapFigures (*)()>(dlsym(RTLD_NEXT, "mallinfo2"));
  HeapFigures figures = libc ? libc() : HeapFigures{};
  figures.in_use += fence::ring::live_pages() * kPage + fence::quarantine::live_bytes();
  return figures;
}
EXPORT void* valloc(size_t size) noexcept { return allocate(size, kPage, false, CALLER); }

EXPORT void* pvalloc(size_t size) noexcept {
  return allocate(product(size / kPage + (size % kPage != 0), kPage), kPage, false, CALLER);
}
EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate(product(count, size), 1, true, CALLER);
}
EXPORT void* realloc(void* block, size_t size) noexcept {
  return fence::reallocate(block, size, CALLER);
}
EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  return fence::reallocate(block, product(count, size), CALLER);
}
EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate_aligned(alignment, size, CALLER);
}
EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate_aligned(alignment, size, CALLER);
}
EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = allocate(size, alignment, false, CALLER);
  if (block) *result = block;
  return block ? 0 : ENOMEM;
}
}

// Replaced so that the call site is the real one, not the runtime's own call of malloc.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define REPLACE_OPERATORS(NEW, DELETE)                                                            \
  EXPORT void* operator NEW(size_t size) { return allocate_or_throw(size, kUsual, CALLER); }      \
  EXPORT void* operator NEW(size_t size, align_val_t alignment) {                                 \
    return allocate_or_throw(size, static_cast<size_t>(alignment), CALLER);                       \
  }                                                                                               \
  EXPORT void* operator NEW(size_t size, const nothrow_t&) noexcept {                             \
    return allocate(size, kUsual, false, CALLER);                                                 \
  }                                                                                               \
  EXPORT void* operator NEW(size_t size, align_val_t alignment, const nothrow_t&) noexcept {      \
    return allocate(size, static_cast<size_t>(alignment), false, CALLER);                         \
  }                                                                                               \
  EXPORT void operator DELETE(void* block) noexcept { release(block, CALLER); }                   \
  EXPORT void operator DELETE(void* block, size_t) noexcept { release(block, CALLER); }           \
  EXPORT void operator DELETE(void* block, align_val_t) noexcept { release(block, CALLER); }      \
  EXPORT void operator DELETE(void* block, size_t, align_val_t) noexcept {                        \
    release(block, CALLER);                                                                       \
  }                                                                                               \
  EXPORT void operator DELETE(void* block, const nothrow_t&) noexcept { release(block, CALLER); } \
  EXPORT void operator DELETE(void* block, align_val_t, const nothrow_t&) noexcept {              \
    release(block, CALLER);                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

REPLACE_OPERATORS(new, delete)
REPLACE_OPERATORS(new[], delete[])
