// The options that name a binding and its actions.
#pragma once

#include "cli/command.h"
#include "worker/binding.h"

namespace dangle {

inline constexpr const char* kDefaultPackage = "safe_mlir";

// Throws Error if `python` was chosen for another binding than the default one.
Target open_default(const std::string& python);

// Without a package, a script's imports say what is checked. Without an interpreter either, they
// are mapped to the default package where that can stand in for them.
Target open_for_script(const std::string& python, const std::string& package);

struct TargetOptions {
  std::string python, package;
  std::vector<std::string> action_files;
  bool no_discovery = false;
  std::string sandbox = "auto";
  std::vector<std::string> shared, variables;

  void add_to(std::vector<Option>& options) {
    options.insert(
        options.begin(),
        {{"--python", "EXE", "The build's interpreter (default: dangle's own)", &python},
         {"--package", "NAME", "The package to import and check (default: safe_mlir)", &package},
         {"--actions", "FILE", "More actions, in TOML; may be repeated", &action_files},
         {"--no-discovery", "", "Derive no actions from the binding's signatures", &no_discovery}});
    add_sandbox_options(options);
  }

  void add_sandbox_options(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"--sandbox",
          "MODE",
          "auto (the default) and require confine the package's calls; off does not",
          &sandbox,
          {"auto", "require", "off"}},
         {"--share", "PATH", "Let the package read this too; may be repeated", &shared},
         {"--env", "NAME[=VALUE]", "Give the package this variable; may be repeated", &variables}});
  }

  Target open() const;
  Target confined(Target target) const;
  Binding probe(double explore_seconds, const fs::path& out = {}) const;
};

}  // namespace dangle
