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

// Reports this process's faults from now on.
void dangle_hook_watch();

// Fences every allocation, or only those of the learned call sites.
void dangle_hook_cover(int everything);

// Takes a step in learning which call sites to fence: a value of fence::Lesson.
void dangle_hook_learn(int lesson);

// Reports a hang after `seconds`.
void dangle_hook_deadline(double seconds);
}
#pragma GCC visibility pop
