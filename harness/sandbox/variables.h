// The environment variables of confined code.
#pragma once

#include <string>
#include <vector>

#include "worker/target.h"

namespace dangle {

// Removes what `environment` merely inherited from ours, but for the variables of the loader, the
// sanitizers and Python. Puts HOME and TMPDIR in `scratch`. Adds `passed`: NAME or NAME=VALUE.
void clean_environment(Environment& environment, const Target& target, const fs::path& scratch,
                       const std::vector<std::string>& passed);

}  // namespace dangle
