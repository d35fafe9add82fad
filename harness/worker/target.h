// The binding under test.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/process.h"
#include "worker/profiles.h"

namespace dangle {

struct Target {
  std::string python;  // Absolute, with links left as they are.
  std::string package;
  std::string python_version;
  std::string asan_runtime;       // The library to preload if the binding is built with ASan.
  Environment environment;        // What the interpreter needs added to import the package.
  std::vector<fs::path> folders;  // Where the package is; for a single module, its file.
  Profiles profiles;
  std::vector<fs::path> module_path;
  bool is_bundled = false;  // The package is the one beside dangle, and not the interpreter's own.
  bool checks_all =
      false;  // In a script, every extension module is checked, not only the package's.
  // Changes the launch of any process that calls the package. It is given the scratch folder, and
  // whether the process ids that it sees must be valid outside.
  std::function<void(Launch&, const fs::path&, bool)> confine = [](Launch&, const fs::path&, bool) {
  };
  std::string confinement;  // In words.
};

// The interpreter does not work, or lacks the package.
struct NoSuchTarget : Error {
  using Error::Error;
};

// Checks the interpreter and the package, and throws Error for either. An empty `python` means
// dangle's own; an empty `package` stands for whatever a script imports.
Target open_target(const std::string& python, const std::string& package);

// For a program that may import anything. If the interpreter has `likely_package`, that decides
// between ASan and the fence.
Target open_any(const std::string& python, const std::string& likely_package);

// Our environment, with what the target needs to import its package.
Environment environment_for(const Target& target);

}  // namespace dangle
