#include "sandbox/readable.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "support/error.h"
#include "support/home.h"

namespace dangle {
namespace {

constexpr auto kSystem =
    std::to_array<const char*>({"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
                                "/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime",
                                "/etc/passwd", "/etc/group", "/sys/devices/system/cpu"});

constexpr const char* kListPaths =
    "import sys; print(sys.prefix, sys.base_prefix, *sys.path, sep='\\n')";

fs::path tidy(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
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
  void add_package(const fs::path& folder, std::vector<std::string>& libraries) {
    add(folder);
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

std::istringstream output_of(std::vector<std::string> argv, const Target& target) {
  return std::istringstream(
      run({.argv = std::move(argv), .environment = environment_for(target)}, 30).out);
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
  std::string line;
  for (auto lines = output_of({target.python, "-c", kListPaths}, target); getline(lines, line);) {
    paths.add(line);
  }

  std::vector<std::string> ldd{find_program("ldd", current_environment())};
  for (const fs::path& folder : target.folders) paths.add_package(folder, ldd);
  paths.add_package(package_folder(), ldd);
  if (ldd.front().empty()) return paths.outermost();
  for (auto lines = output_of(ldd, target); getline(lines, line);) {
    const size_t start = line.find("=> /"), end = line.rfind(" (0x");
    if (start == std::string::npos || end == std::string::npos) continue;
    paths.add(line.substr(start + 3, end - start - 3));
  }
  return paths.outermost();
}

}  // namespace dangle
