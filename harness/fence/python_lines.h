// Says where Python is, from inside malloc or a signal handler: no allocation and no GIL.
#pragma once

#include <cstdint>

namespace fence {

using Name = uint32_t;  // An interned string; 0 is the empty one.
const char* text_of(Name name);
Name keep_name(const char* text);

// When, relative to its line, something happened.
enum class Phase : uint8_t { kDuring, kOnReturn, kInCollection };

struct Place {
  Name file = 0;
  int line : 24 = 0;
  Phase phase : 8 = Phase::kDuring;
  Name test = 0;
  int step = -1;
};

inline int current_step = -1;

// While garbage is collected by force, what is freed is blamed on the line that ran last.
inline thread_local const Place* blamed_place = nullptr;

// The calling thread's place. It has no file until the hook has called dangle_hook_lines.
Place current_place();

// The same, but with a file only if the innermost frame is the user's own.
Place current_user_place();

// Roughly how the calling thread came here: the test, the innermost instruction, and those of the
// user's frames that are not far out from it.
struct Whereabouts {
  uint64_t hash = 0;          // 0 in a thread that runs no Python.
  bool is_near_user = false;  // There is such a frame, and no import lies between.
};
Whereabouts current_whereabouts();

// A hash of the test and the innermost instruction if that is the user's own, and otherwise 0.
// Quick, but it needs the GIL.
uint64_t users_instruction();

// Whether an import lies between here and the nearest of the user's frames.
bool is_importing();

// A word of this thread's state that changes whenever Python code is entered; null if not known.
const void* const* current_frame_slot();

}  // namespace fence
