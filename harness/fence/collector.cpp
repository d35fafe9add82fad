// Forces garbage collection between the user's lines. A trace function written in Python would
// hold on to the frame's variables, and so delay the very frees that are looked for.
#include <dlfcn.h>

#include <algorithm>
#include <ctime>

#include "fence/hook.h"
#include "fence/python_lines.h"

namespace fence {
namespace {

constexpr int kLineEvent = 2;
// Seconds of tracing and collecting: the most that can be saved up, the least that is worth
// resuming for, and what a second without them earns.
constexpr double kFullCredit = 0.3, kResumeCredit = 0.15, kEarning = 0.25, kSilence = 0.1;
constexpr double kSecondsOfALine = 2e-7;  // What tracing adds to it.

using Tracer = int (*)(void*, void*, int, void*);
void (*set_tracer)(Tracer, void*);
long (*collect_garbage)();

bool unlimited = false;
double credit = kFullCredit, settled_at = 0;
thread_local double traced_at = 0;
thread_local Place last_line;

double seconds_on(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Time in native code, or spent waiting, costs nothing: a slow call must not end the collections.
void settle(double cost) {
  const double now = seconds_on(CLOCK_MONOTONIC), passed = settled_at ? now - settled_at : 0;
  credit = std::min(kFullCredit, credit + std::max(passed - cost, 0.0) * kEarning) - cost;
  settled_at = now;
}

int trace(void*, void*, int event, void*) {
  if (event != kLineEvent) return 0;
  double cost = kSecondsOfALine;
  if (const Place here = current_user_place(); here.file) {
    if (last_line.file && last_line.test == here.test) blamed_place = &last_line;
    const double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    collect_garbage();
    cost += seconds_on(CLOCK_THREAD_CPUTIME_ID) - before;
    blamed_place = nullptr;
    last_line = here;
    last_line.phase = Phase::kInCollection;
  }
  if (unlimited) return 0;
  settle(cost);
  traced_at = credit > 0 ? settled_at : 0;
  if (credit > 0) return 0;
  last_line = {};
  set_tracer(nullptr, nullptr);
  return 0;
}

}  // namespace
}  // namespace fence

using namespace fence;

void dangle_hook_collect(int always) {
  if (!set_tracer) {
    set_tracer = reinterpret_cast<decltype(set_tracer)>(dlsym(RTLD_DEFAULT, "PyEval_SetTrace"));
    collect_garbage = reinterpret_cast<long (*)()>(dlsym(RTLD_DEFAULT, "PyGC_Collect"));
  }
  unlimited = always;
  settle(0);
  // After a silence, the program may have removed the trace function.
  if (!unlimited && (credit < kResumeCredit || settled_at - traced_at < kSilence)) return;
  set_tracer(trace, nullptr);
}
