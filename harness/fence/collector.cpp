// Forces garbage collection between the user's lines. A trace function written in Python would
// hold on to the frame's variables, and so delay the very frees that are looked for.
#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "fence/basics.h"
#include "fence/hook.h"
#include "fence/novelty.h"
#include "fence/python_lines.h"

namespace fence {
namespace {

constexpr int kLineEvent = 2;
// Seconds of tracing and collecting: the most that can be saved up, the least that is worth
// resuming for, and what a second without them earns.
constexpr double kFullCredit = 0.3, kResumeCredit = 0.15, kEarning = 0.25, kSilence = 0.1;
constexpr double kSecondsOfALine = 2e-7;  // What tracing adds to it.
constexpr int kLinesPerLook = 256;        // At the clock.

using Tracer = int (*)(void*, void*, int, void*);
void (*set_tracer)(Tracer, void*);
long (*collect_garbage)();

bool unlimited = false;
double credit = kFullCredit, settled_at = 0;
thread_local double traced_at = 0;
thread_local Place last_line;
thread_local uint64_t last_instruction = 0;
thread_local int unsettled_lines = 0;

// Time in native code, or spent waiting, costs nothing: a slow call must not end the collections.
void settle(double cost) {
  const double now = seconds_on(CLOCK_MONOTONIC), passed = settled_at ? now - settled_at : 0;
  credit = std::min(kFullCredit, credit + std::max(passed - cost, 0.0) * kEarning) - cost;
  settled_at = now;
}

double collect_after_last_line(const Place& here) {
  if (last_line.file && last_line.test == here.test) blamed_place = &last_line;
  const double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  collect_garbage();
  blamed_place = nullptr;
  return seconds_on(CLOCK_THREAD_CPUTIME_ID) - before;
}

int trace(void*, void*, int event, void*) {
  if (event != kLineEvent) return 0;
  double cost = 0;
  if (const uint64_t instruction = users_instruction()) {
    const Place here = current_user_place();
    // Garbage is the work of the line before, so a loop's exit is new as well as its first turns.
    if (unlimited || novelty::is_novel(std::exchange(last_instruction, instruction), instruction))
      cost = collect_after_last_line(here);
    last_line = here;
    last_line.phase = Phase::kInCollection;
  }
  if (unlimited || (++unsettled_lines < kLinesPerLook && cost == 0)) return 0;
  settle(cost + std::exchange(unsettled_lines, 0) * kSecondsOfALine);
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

int dangle_hook_is_starting_up() { return !novelty::has_begun_work && is_importing(); }
