// Tells a hang from slow work. A program makes progress while calls of the binding begin and end,
// or while anything but the binding allocates.
#pragma once

#include <csignal>

#include "tap/moment.h"

namespace fence {

// A worker's driver sends this to ask for the report of a hang. Keep in step with
// worker/worker.cpp.
constexpr int kHangSignal = SIGSTKFLT;

inline unsigned other_work = 0;
inline void note_progress() { other_work += !tap::is_in_native_call(); }

void watch_for_hangs();
const char* hang_detail();        // diagnose/confirm.cpp reads these words.
[[noreturn]] void report_hang();  // The fence and its stand-in beside ASan each define this.

}  // namespace fence
