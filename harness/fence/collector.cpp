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
constexpr double kFullCredit = 0.3, kResumeCredit = 0.15, kEarning = 0.25;
constexpr double kLongestImport = 5;

using Tracer = int (*)(void*, void*, int, void*);
void (*set_tracer)(Tracer, void*);
long (*collect_garbage)();

bool unlimited = false;
double credit = kFullCredit, settled_at = 0, free_until = 0;
thread_local bool tracing = false;
thread_local Place last_line;

void settle() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const double now = time.tv_sec + time.tv_nsec * 1e-9, passed = settled_at ? now - settled_at : 0;
  if (now >= free_until)
    credit = std::min(kFullCredit, credit + (tracing ? -passed : passed * kEarning));
  settled_at = now;
}

int trace(void*, void*, int event, void*) {
  if (event != kLineEvent) return 0;
  if (const Place here = current_user_place(); here.file) {
    if (free_until) settle();
    free_until = 0;
    if (last_line.file && last_line.test == here.test) blamed_place = &last_line;
    collect_garbage();
    blamed_place = nullptr;
    last_line = here;
    last_line.phase = Phase::kInCollection;
  }
  if (unlimited) return 0;
  settle();
  if (credit > 0) return 0;
  tracing = false;
  last_line = {};
  set_tracer(nullptr, nullptr);
  return 0;
}

}  // namespace
}  // namespace fence

using namespace fence;

void dangle_hook_importing() {
  settle();
  free_until = settled_at + kLongestImport;
}

void dangle_hook_collect(int always) {
  if (!set_tracer) {
    set_tracer = reinterpret_cast<decltype(set_tracer)>(dlsym(RTLD_DEFAULT, "PyEval_SetTrace"));
    collect_garbage = reinterpret_cast<long (*)()>(dlsym(RTLD_DEFAULT, "PyGC_Collect"));
  }
  unlimited = always;
  settle();
  if (credit <= 0) tracing = false;  // The program may have removed the trace function.
  if (!unlimited && (tracing || credit < kResumeCredit)) return;
  tracing = true;
  set_tracer(trace, nullptr);
}
