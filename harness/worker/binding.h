// A target, with the catalogue of what can be done to it.
#pragma once

#include <string>
#include <vector>

#include "program/catalogue.h"
#include "worker/target.h"

namespace dangle {

struct Binding {
  Target target;
  std::string json;  // The catalogue, for workers.
  Catalogue catalogue;
};

struct Discovery {
  bool is_on = true;
  double explore_seconds =
      0;  // Of CPU time, for calling entry points; with 0 they are only listed.
  std::vector<fs::path> recordings;
  std::vector<std::string> baseline_api;
};

std::vector<fs::path> recordings_in(const fs::path& out);  // Of a result folder, by name.

// Imports the package in a process of its own. Throws Error if that fails, or if an action file is
// wrong.
Binding probe_binding(const Target& target, const std::vector<std::string>& action_files,
                      const Discovery& discovery);

// What dangle.inside.probe resolves, as JSON.
std::string probe_request(const fs::path& profiles_folder, const Target& target,
                          const std::vector<std::string>& action_files, const Discovery& discovery);

// NumPy, which bindings import, starts threads that spin for a while and do not survive a fork.
void spare_idle_threads(Environment& environment);

// The command that runs a module of dangle.inside in the target's interpreter.
std::vector<std::string> inside_command(const Target& target, std::vector<std::string> arguments);

}  // namespace dangle
