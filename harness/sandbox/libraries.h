// Finds the shared libraries that programs and libraries need, without running any of them.
#pragma once

#include <set>
#include <vector>

#include "support/process.h"

namespace dangle {

// What the dynamic loader may open for `files`, directly or not. Where several libraries have a
// needed name, all are listed, since the loader's choice depends on what it has loaded before.
std::set<fs::path> libraries_needed_by(const std::vector<fs::path>& files,
                                       const Environment& environment);

}  // namespace dangle
