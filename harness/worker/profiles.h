// Tells which profiles apply to a package, from what each declares in its profile.toml.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace dangle {

inline constexpr const char* kProfileFile = "profile.toml";

struct Profiles {
  std::vector<std::string> names;  // The most general first.
  std::string home;                // The package that they are about: the given one, or one in it.
};

// `folders` are the package's. None of its code is run.
Profiles profiles_for(const fs::path& profiles_folder, const std::string& package,
                      const std::vector<fs::path>& folders);

}  // namespace dangle
