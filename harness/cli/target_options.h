// The options that name a binding and its actions.
#pragma once

#include "cli/command.h"
#include "worker/binding.h"

namespace dangle {

struct TargetOptions {
  std::string python, package = "safe_mlir";
  std::vector<std::string> action_files;
  bool no_discovery = false;

  void add_to(std::vector<Option>& options) {
    options.insert(
        options.begin(),
        {{"--python", "EXE", "The build's interpreter (default: dangle's own)", &python},
         {"--package", "NAME", "The binding, which has a module ir (default: safe_mlir)", &package},
         {"--actions", "FILE", "More actions, in TOML; may be repeated", &action_files},
         {"--no-discovery", "", "Derive no actions from the binding's signatures", &no_discovery}});
  }

  Target open() const { return open_target(python, package); }
  Binding probe() const { return probe_binding(open(), action_files, !no_discovery); }
};

}  // namespace dangle
