#include "sandbox/readable.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "sandbox/libraries.h"
#include "support/error.h"
#include "support/home.h"

namespace dangle {
namespace {

constexpr auto kSystem = std::to_array<const char*>(
    {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/ld.so.cache",
     "/etc/alternatives", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/mime.types",
     "/etc/os-release", "/etc/ssl/openssl.cnf", "/sys/devices/system/cpu"});

// Debian's sitecustomize is a link into /etc.
constexpr const char* kListPaths = R"(
import sys
custom = getattr(sys.modules.get("sitecustomize"), "__file__", "")
print(sys.prefix, sys.base_prefix, custom, *sys.path, sep="\n")
)";

fs::path tidy(const fs::path& path) {
  const fs::path normal = without_dot_dots(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

class Paths {
 public:
  // With every name that the path goes by, as its links are followed.
  void add(fs::path path, bool even_home = false) {
    std::error_code problem;
    if (!path.is_absolute() || !fs::exists(path, problem)) return;
    const fs::path real = fs::canonical(path, problem);
    const bool too_wide = real == "/" || real == "/tmp" || is_within(home_, real);
    if (problem || (too_wide && !even_home)) return;
    while (paths_.insert(tidy(path)).second && fs::is_symlink(path, problem)) {
      path = path.parent_path() / fs::read_symlink(path, problem);
    }
    paths_.insert(real);
  }

  // A build tree links to its sources, and its libraries need others from anywhere.
  void add_package(const fs::path& folder, std::vector<fs::path>& libraries) {
    add(folder);
    if (folder.extension() == ".so") libraries.push_back(folder);  // A single module.
    std::error_code problem;
    for (const auto& entry : fs::recursive_directory_iterator(
             folder, fs::directory_options::skip_permission_denied, problem)) {
      if (entry.is_symlink(problem)) add(entry.path());
      if (entry.path().extension() == ".so") libraries.push_back(entry.path());
    }
  }

  std::vector<fs::path> outermost() const {
    std::vector<fs::path> kept;
    for (const fs::path& path : paths_) {
      // A home inside a system folder is covered up again, with all that it holds.
      const auto shows = [&](const fs::path& outer) {
        const bool covered = is_within(home_, outer) && is_within(path, home_);
        return is_within(path, outer) && !covered;
      };
      if (std::ranges::none_of(kept, shows)) kept.push_back(path);
    }
    return kept;
  }

 private:
  std::set<fs::path> paths_;
  fs::path home_ = home_folder();
};

void add_all_but(const fs::path& hidden, const fs::path& path, std::vector<fs::path>& kept) {
  if (!is_within(hidden, path)) return kept.push_back(path);
  if (path == hidden) return;
  std::error_code problem;
  for (const auto& entry : fs::directory_iterator(path, problem)) {
    if (!entry.is_symlink(problem)) add_all_but(hidden, entry.path(), kept);
  }
}

}  // namespace

fs::path home_folder() {
  const char* const home = std::getenv("HOME");
  std::error_code problem;
  const fs::path real = fs::canonical(home != nullptr ? home : "", problem);
  return problem || real == "/" ? fs::path() : real;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::vector<fs::path> readable_paths(const Target& target, const std::vector<std::string>& shared) {
  Paths paths;
  for (const char* const path : kSystem) paths.add(path, true);
  for (const std::string& path : shared) {
    if (!fs::exists(path)) throw Error(fmt::format("cannot share {}: there is no such path", path));
    paths.add(fs::absolute(path), true);
  }
  paths.add(target.python);
  paths.add(target.asan_runtime);
  const Environment environment = environment_for(target);
  std::istringstream module_path(
      run({.argv = {without_dot_dots(target.python), "-c", kListPaths}, .environment = environment},
          30)
          .out);
  for (std::string line; getline(module_path, line);) paths.add(line);

  std::vector<fs::path> binaries{fs::canonical(target.python)};
  for (const fs::path& folder : target.folders) paths.add_package(folder, binaries);
  paths.add_package(package_folder(), binaries);
  for (const fs::path& library : libraries_needed_by(binaries, environment)) paths.add(library);
  return paths.outermost();
}

std::vector<fs::path> around_home(const std::vector<fs::path>& paths) {
  const fs::path home = home_folder();
  std::vector<fs::path> kept;
  for (const fs::path& path : paths) {
    std::error_code gone;
    const fs::path real = fs::canonical(path, gone);
    if (real == home) {
      kept.push_back(real);  // It was shared.
    } else if (!gone) {
      add_all_but(home, real, kept);
    }
  }
  return kept;
}

fs::path without_dot_dots(const fs::path& path) {
  fs::path plain;
  for (const fs::path& part : path) {
    plain /= part;
    if (part != "..") continue;
    std::error_code problem;
    plain = fs::canonical(plain, problem);
    if (problem) return path;
  }
  return plain;
}

}  // namespace dangle
