// The part of the file system that a sandboxed script may read.
#pragma once

#include <string>
#include <vector>

#include "worker/target.h"

namespace dangle {

// The system's programs and libraries, the target's interpreter, packages and libraries, dangle's
// detectors, and `shared`. Outer folders come first. The home folder is never listed unless shared,
// though folders inside it may be.
std::vector<fs::path> readable_paths(const Target& target, const std::vector<std::string>& shared);

// For rules that can only allow: a folder that holds the home is replaced by all else that it
// holds.
std::vector<fs::path> around_home(const std::vector<fs::path>& paths);

// The same file, by a path that passes through no folder only to leave it again. Links after the
// last `..` stay, because a virtual environment's interpreter is one.
fs::path without_dot_dots(const fs::path& path);

fs::path home_folder();  // Empty if there is none.

// By name alone. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace dangle
