// Reads the TOML files that define actions.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace dangle {

// The files in `built_in`, then the user's, as one JSON text for the target's probe. Throws Error,
// naming the file and the line.
std::string load_definitions(const fs::path& built_in, const std::vector<std::string>& user_files);

}  // namespace dangle
