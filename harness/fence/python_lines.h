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
bool is_in_users_code();  // Whether it would have one. Quick, but it needs the GIL.

// A word of this thread's state that changes whenever Python code is entered; null if not known.
const void* const* current_frame_slot();

}  // namespace fence
