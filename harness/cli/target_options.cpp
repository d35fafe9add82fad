#include "cli/target_options.h"

#include <fmt/format.h>

#include "sandbox/isolation.h"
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

Target TargetOptions::open() const {
  return confined(package.empty() ? open_default(python) : open_target(python, package));
}

Target TargetOptions::confined(Target target) const {
  // A profile says which calls are safe, and a user's actions may need any file.
  const bool is_vouched_for = target.profiles.names.size() > 1;
  if (sandbox == "off" || (sandbox == "auto" && is_vouched_for && !action_files.empty())) {
    target.confinement = ", with no sandbox";
    return target;
  }
  const auto isolation =
      std::make_shared<Isolation>(target, sandbox_mode_named(sandbox),
                                  IsolationOptions{.shared = shared, .variables = variables});
  if (isolation->method() == Isolation::Method::kNone) {
    target.confinement = ", with no sandbox: " + isolation->why_not();
    return target;
  }
  target.confinement = isolation->method() == Isolation::Method::kLandlock
                           ? ", confined by Landlock"
                           : ", confined by bubblewrap";
  target.confine = [isolation](Launch& launch, const fs::path& scratch, bool needs_our_pids) {
    isolation->confine(launch, scratch,
                       needs_our_pids ? Isolation::Pids::kOurs : Isolation::Pids::kAny);
  };
  return target;
}

Binding TargetOptions::probe(double explore_seconds, const fs::path& out) const {
  return probe_binding(open(), action_files, {!no_discovery, explore_seconds, recordings_in(out)});
}

}  // namespace dangle
