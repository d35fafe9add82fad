#include "tap/threads.h"

#include <atomic>
#include <cerrno>
#include <ctime>

#include "fence/basics.h"
#include "tap/moment.h"

namespace tap {
namespace {

// For each thread, since it was last alone. That bounds what a long-lived thread loses.
constexpr int kMostPauses = 64;
constexpr uint64_t kPauseOneIn = 3;
constexpr timespec kPause{0, 20000};

std::atomic<uint32_t> threads_numbered;
thread_local int pauses = 0;
thread_local uint64_t chances = 0;

// A thread's state begins with its links to the others.
bool has_neighbours(const char* state) { return field(state, 0) || field(state, 8); }

}  // namespace

bool is_only_thread() {
  const char* state = api.thread_state();
  return state && !has_neighbours(state);
}

void number_thread() {
  if (!thread_number) thread_number = threads_numbered++ % UINT16_MAX + 1;
}

void pause_for_other_threads() {
  const char* state = is_exiting ? nullptr : api.thread_state();
  if (!state) return;
  if (!has_neighbours(state)) {
    pauses = 0;
    return;
  }
  // By chance, since a fixed stride could fall on the same place of a loop every time.
  const uint64_t seed = fence::mix(++chances + (uint64_t{thread_number} << 32));
  if (pauses == kMostPauses || (fence::mix(seed ^ seed >> 32) >> 32) % kPauseOneIn != 0) return;
  ++pauses;
  const int saved = errno;
  syscall(SYS_nanosleep, &kPause, nullptr);  // The C library's own may cancel the thread.
  errno = saved;
}

}  // namespace tap
