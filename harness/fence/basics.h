// Memory and locking for code that runs inside malloc. Every global in this folder is initialised
// as a constant, since malloc is called before any constructor.
#pragma once

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>

namespace fence {

constexpr size_t kPage = 4096;

// Zeroed, and backed only where touched. Null if the system refuses.
template <typename T>
T* reserve(size_t count) {
  void* start = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, count * sizeof(T), MADV_NOHUGEPAGE);
  return static_cast<T*>(start);
}

// For memory that each new fork fills from the start. One fault for 2 MiB costs a fifth of those
// for its pages, and protecting a part of it later keeps the memory. Only the first `huge_size`
// bytes are huge.
inline char* reserve_in_huge_pages(size_t size, size_t huge_size = SIZE_MAX) {
  constexpr size_t kHugePage = size_t{2} << 20;
  char* start = reserve<char>(size + kHugePage);
  if (!start) return nullptr;
  start += -reinterpret_cast<uintptr_t>(start) % kHugePage;
  madvise(start, huge_size < size ? huge_size : size, MADV_HUGEPAGE);
  return start;
}

// mprotect itself is one of the functions that the fence replaces.
inline bool set_access(const void* start, size_t size, int access) {
  return syscall(SYS_mprotect, start, size, access) == 0;
}

// Finds a symbol of the process, such as one of CPython's.
template <typename T>
bool look_up(T& pointer, const char* name) {
  pointer = reinterpret_cast<T>(dlsym(RTLD_DEFAULT, name));
  return pointer != nullptr;
}

inline double seconds_on(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// The high bits are the well mixed ones.
inline uint64_t mix(uint64_t value) { return value * 0x9e3779b97f4a7c15; }

// Holds the one lock over all shared state. Code under it calls nothing that may allocate.
class Locked {
 public:
  Locked() {
    if (taken_) take();
  }
  ~Locked() {
    if (taken_) give();
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

  static void take() {
    while (held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  static void give() { held_.store(false, std::memory_order_release); }

 private:
  static inline std::atomic<bool> held_;
  const bool taken_ = !__libc_single_threaded;
};

}  // namespace fence
