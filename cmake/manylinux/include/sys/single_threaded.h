// Stands in for the header of glibc 2.32. Under an older glibc, a process counts as threaded.
#pragma once

extern "C" [[gnu::weak, gnu::visibility("default")]] char __libc_single_threaded;

static inline bool is_known_single_threaded() {
  return &__libc_single_threaded && __libc_single_threaded;
}
#define __libc_single_threaded is_known_single_threaded()
