// The scripts in a paste, as the package dangle.paste reads them.
#pragma once

#include <string>
#include <vector>

#include "repro/input.h"
#include "worker/target.h"

namespace dangle {

struct PastedScript {
  std::string source;
  std::string name;  // The file's own if the lines are the file's own, and otherwise repro.py.
  std::vector<std::string> notes;  // How it differs from what was pasted.
  std::string problem;             // Why it cannot run, if that shows without running it.
};

// Adapted to the target. Without a package, imports are left alone; without a `python`, nothing is
// asked of the build. Empty if the input holds no Python. Valid Python under a name that ends in
// .py, such as a stored repro.py, keeps its bytes unless its imports need mapping.
std::vector<PastedScript> scripts_in(const Input& input, const Target& target);

// Runs a module of dangle's own package in dangle's own interpreter, and tells it the target's
// profiles. Without a package it is told of none, and so considers them all.
Launch own_module(const std::string& module, const Target& target);

}  // namespace dangle
