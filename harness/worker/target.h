// The binding under test.
#pragma once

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
};

// The interpreter does not work, or lacks the package.
struct NoSuchTarget : Error {
  using Error::Error;
};

// Checks the interpreter and the package, and throws Error for either. An empty `python` means
// dangle's own.
Target open_target(const std::string& python, const std::string& package);

// Our environment, with what the target needs to import its package.
Environment environment_for(const Target& target);

}  // namespace dangle
