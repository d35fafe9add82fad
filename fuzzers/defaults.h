// Settings for the targets that load MLIR. Include it in one unit of each.
#pragma once

#include <string>
#include <vector>

// Prebuilt MLIR does not keep ASan's annotations, and reads freed memory unseen unless it is
// filled.
// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "allow_user_poisoning=0:max_free_fill_size=4096:quarantine_size_mb=32:"
         "malloc_context_size=12";
}

// Most inputs fill some cache, and for each libFuzzer would scan the whole heap. The scan at exit
// remains, and a flag of the user's comes later and wins.
inline void skip_leak_scans(int* argc, char*** argv) {
  static std::string flag = "-detect_leaks=0";
  static std::vector<char*> arguments(*argv, *argv + *argc + 1);
  arguments.insert(arguments.begin() + 1, flag.data());
  ++*argc;
  *argv = arguments.data();
}
