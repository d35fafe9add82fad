// The switch for planted faults.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Whether `name` is a line of faults.txt, in the folder of the calling module. With no such file
// the library is intact. Call it only during import: it reads the file each time.
__attribute__((visibility("hidden"))) bool planted(const char* name);

#ifdef __cplusplus
}
#endif
