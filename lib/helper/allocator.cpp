// A heap on which MLIR's mistakes are likely to crash. A read past the end of a block, or of one
// that is freed, might otherwise find something harmless here and something else in the program.
#include <malloc.h>

#include <cstddef>
#include <cstring>

namespace {

// As a pointer or a size, a word of these is far out of range.
constexpr int kPoison = 0xA5;
constexpr size_t kGap = 48;
// Filling more of a big block would touch pages that its owner never needs.
constexpr size_t kMostFilled = 4096;

}  // namespace

extern "C" {

void* __libc_malloc(size_t size);
void __libc_free(void* block);

[[gnu::visibility("default")]] void* malloc(size_t size) noexcept {
  if (size > kMostFilled) return __libc_malloc(size);
  void* block = __libc_malloc(size + kGap);
  return block ? std::memset(block, kPoison, size + kGap) : nullptr;
}

[[gnu::visibility("default")]] void free(void* block) noexcept {
  if (!block) return;
  const size_t size = malloc_usable_size(block);
  std::memset(block, kPoison, size < kMostFilled ? size : kMostFilled);
  __libc_free(block);
}
}
