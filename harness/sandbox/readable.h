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

fs::path home_folder();  // Empty if there is none.

// By name alone. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace dangle
