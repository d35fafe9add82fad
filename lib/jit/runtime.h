// The functions that every engine offers to compiled code: a counting allocator, memrefCopy, and a
// way out after a callback has failed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace safe_mlir::jit {

struct BufferCounts {
  uint64_t allocated = 0;
  uint64_t freed = 0;         // By compiled code.
  uint64_t returned = 0;      // Results that the caller took back with Heap::reclaim.
  uint64_t invalidFrees = 0;  // Of memory that was not live in this heap; never carried out.
};

// The buffers of one engine. Those still live when it is destroyed go with it. Thread-safe.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // Frees a function's result, if it is live and not among the first `older` allocations: a
  // function may also return an argument or a global, which are not the caller's to free.
  void reclaim(void* buffer, uint64_t older);
  BufferCounts counts() const;

  // Compiled code calls these three. The heap comes last, where a replacement with MLIR's own
  // signature never sees it.
  static void* allocate(size_t size, Heap* heap) noexcept;
  static void* allocateAligned(size_t alignment, size_t size, Heap* heap) noexcept;
  static void free(void* buffer, Heap* heap) noexcept;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<void*, uint64_t> live_;  // To the number of allocations before it.
  BufferCounts counts_;
};

// Calls a packed function in such a way that a callback can end the call.
void callStoppably(void (*function)(void**), void** arguments);
// For a callback that has failed, and whose caller is the innermost such call of this thread: the
// compiled code is left as soon as the callback returns, and never sees its result.
void stopAfterCallback();
// Compiled code calls this after each call that may have been to a callback.
void checkForStop();

struct UnrankedMemRef {
  int64_t rank;
  void* descriptor;
};

// What memref.copy is lowered to when a side is not contiguous.
void copyMemref(int64_t elementSize, const UnrankedMemRef* source, const UnrankedMemRef* target);

}  // namespace safe_mlir::jit
