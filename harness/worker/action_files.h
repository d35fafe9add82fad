// Reads the TOML files that define actions.
#pragma once

#include <string>
#include <vector>

#include "worker/profiles.h"

namespace dangle {

// The files of the profiles, then the user's, as one JSON text for the target's probe. Throws
// Error, naming the file and the line.
std::string load_definitions(const fs::path& profiles_folder, const Profiles& profiles,
                             const std::vector<std::string>& user_files);

}  // namespace dangle
