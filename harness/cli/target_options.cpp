#include "cli/target_options.h"

#include <fmt/format.h>

#include "support/home.h"

namespace dangle {

Target open_default(const std::string& python) {
  if (python.empty()) return open_target(python, kDefaultPackage);
  const Target bare = open_target(python, "");
  std::vector<std::string> others;
  for (const fs::path& folder : bare.module_path) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string name = entry.path().filename();
      if (name == kDefaultPackage || name.find_first_of(".-") != name.npos ||
          !entry.is_directory(unreadable))
        continue;
      const Profiles profiles = profiles_for(package_folder() / "profiles", name, {entry.path()});
      if (profiles.names.size() > 1) others.push_back(profiles.home);
    }
  }
  if (!others.empty())
    throw Error(
        fmt::format("{} has {}, and without --package dangle would test {}; give --package {}",
                    bare.python, fmt::join(others, " and "), kDefaultPackage, others[0]));
  return open_target(python, kDefaultPackage);
}

Target open_for_script(const std::string& python, const std::string& package) {
  return !package.empty() || !python.empty() ? open_target(python, package)
                                             : open_any(python, kDefaultPackage);
}

}  // namespace dangle
