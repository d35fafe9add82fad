// Threads that run at once, in a free-threaded Python. With the GIL, none of this acts.
#pragma once

#include "tap/python_api.h"

namespace tap {

// Whether the interpreter has no thread but the caller's. Only for a free-threaded build.
bool is_only_thread();

void number_thread();  // Gives the calling thread its `thread_number`, if it has none.

inline bool widens_races = false;
void pause_for_other_threads();

// A race is open for nanoseconds, and on a busy machine two threads seldom run at the same time. So
// where a binding allocates, frees or is called, a thread sometimes sleeps while the others go on.
inline void give_way() {
  if (widens_races) pause_for_other_threads();
}

}  // namespace tap
