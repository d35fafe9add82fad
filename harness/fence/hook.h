// What the preloaded libraries offer to dangle's Python hook, which calls these with the GIL held.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

// Starts to record Python lines. Returns the caller's line, or 0 if this interpreter is unknown.
int dangle_hook_lines();

// Files that start with `prefix` get `rank`; the longest prefix wins, and other files have rank 0.
// A site names the innermost frame of the lowest rank, and never one of rank 3.
void dangle_hook_rank(const char* prefix, int rank);

// Names the test that runs from now on. Empty: none.
void dangle_hook_test(const char* name);

// Reports that the checks are weaker than they should be.
void dangle_hook_degraded(const char* reason);

// Collects garbage before each line of rank 0 in this thread: always, or while that has taken no
// more than its share of the time. Call it again to resume.
void dangle_hook_collect(int always);

// Whether a module is being imported, and the binding has done nothing yet but for imports.
int dangle_hook_is_starting_up();

// Reports this process's faults from now on.
void dangle_hook_watch();

// Fences every allocation, or those that choice.h describes. False if that is known not to work.
int dangle_hook_cover(int everything);

// Counts the libraries whose path starts so among those that are checked.
void dangle_hook_check(const char* path);

// Lets the fence have Python's small objects too. Only for the allocator that is Python's default.
// False if it cannot.
int dangle_hook_wrap_python_heap();

// Of the blocks that might have outlived their call, from 0 to 1.
double dangle_hook_share_fenced();

// Reports a check of the script that failed, as if it were a fault. The caller must then exit.
void dangle_hook_report(const char* kind, const char* detail);

// Reports a hang after `seconds` without progress.
void dangle_hook_deadline(double seconds);
}
#pragma GCC visibility pop
