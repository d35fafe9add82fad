// Makes recordings of what the hook noted while a command ran.
#pragma once

#include <string>
#include <vector>

#include "worker/target.h"

namespace dangle {

// The interpreter that the command used. `package` may be empty. Throws Error if none imported it.
Target recorded_target(const fs::path& reports, const std::string& package);

// Replays the programs that are among `reports` in the target, and adds those that work to
// OUT/recordings. Returns what to tell the user. Throws Error if no call was recorded.
std::vector<std::string> keep_recordings(const Target& target, const fs::path& reports,
                                         const fs::path& out);

}  // namespace dangle
