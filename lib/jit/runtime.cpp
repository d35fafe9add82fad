// The counting allocator, the way out of compiled code, and memrefCopy.
#include "jit/runtime.h"

#include <algorithm>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace safe_mlir::jit {
namespace {

// A ranked descriptor is this, then `rank` sizes, then `rank` strides.
struct DescriptorHead {
  void* allocated;
  char* aligned;
  int64_t offset;
};

struct View {
  char* data;
  const int64_t* sizes;
  const int64_t* strides;

  View row(int64_t index, int64_t elementSize) const {
    return {data + (index * *strides * elementSize), sizes + 1, strides + 1};
  }
};

View viewOf(const UnrankedMemRef& memref, int64_t elementSize) {
  const auto* head = static_cast<const DescriptorHead*>(memref.descriptor);
  const auto* sizes = reinterpret_cast<const int64_t*>(head + 1);
  return {head->aligned + (head->offset * elementSize), sizes, sizes + memref.rank};
}

void copyView(const View& source, const View& target, int64_t rank, int64_t elementSize) {
  if (rank == 0) {
    std::memmove(target.data, source.data, elementSize);
    return;
  }
  for (int64_t index = 0; index < *source.sizes; ++index) {
    copyView(source.row(index, elementSize), target.row(index, elementSize), rank - 1, elementSize);
  }
}

struct Stoppable {
  std::jmp_buf exit;
  volatile bool stopping = false;
};
thread_local Stoppable* innermostCall = nullptr;

}  // namespace

// Compiled functions lack the signature that UBSan reads from the bytes before them.
[[clang::no_sanitize("function")]] void callStoppably(void (*function)(void**), void** arguments) {
  Stoppable call;
  Stoppable* const outer = std::exchange(innermostCall, &call);
  if (setjmp(call.exit) == 0) function(arguments);
  innermostCall = outer;
}

void stopAfterCallback() {
  if (innermostCall != nullptr) innermostCall->stopping = true;
}

void checkForStop() {
  if (innermostCall != nullptr && innermostCall->stopping) std::longjmp(innermostCall->exit, 1);
}

Heap::~Heap() {
  for (const auto& [buffer, serial] : live_) std::free(buffer);
}

void* Heap::allocate(size_t size, Heap* heap) noexcept {
  return allocateAligned(alignof(std::max_align_t), size, heap);
}

void* Heap::allocateAligned(size_t alignment, size_t size, Heap* heap) noexcept {
  void* buffer = nullptr;
  // An empty buffer still needs an address of its own, to be counted.
  if (posix_memalign(&buffer, std::max(alignment, sizeof(void*)), std::max<size_t>(size, 1)) != 0) {
    return nullptr;
  }
  const std::lock_guard lock(heap->mutex_);
  heap->live_[buffer] = heap->counts_.allocated++;
  return buffer;
}

void Heap::free(void* buffer, Heap* heap) noexcept {
  if (buffer == nullptr) return;
  const std::lock_guard lock(heap->mutex_);
  if (heap->live_.erase(buffer) == 0) {
    ++heap->counts_.invalidFrees;
    return;
  }
  ++heap->counts_.freed;
  std::free(buffer);
}

void Heap::reclaim(void* buffer, uint64_t older) {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(buffer);
  if (found == live_.end() || found->second < older) return;
  live_.erase(found);
  ++counts_.returned;
  std::free(buffer);
}

BufferCounts Heap::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void copyMemref(int64_t elementSize, const UnrankedMemRef* source, const UnrankedMemRef* target) {
  copyView(viewOf(*source, elementSize), viewOf(*target, elementSize), source->rank, elementSize);
}

}  // namespace safe_mlir::jit
