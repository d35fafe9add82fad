// Runs a stranger's script with as little of the machine as the binding needs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "worker/script.h"

namespace dangle {

struct SandboxOptions {
  std::string mode = "auto";  // Bubblewrap: "auto", "require" or "off".
  uint64_t memory_megabytes = 2048;
  std::vector<std::string> shared;     // Further paths that the script may read.
  std::vector<std::string> variables;  // NAME or NAME=VALUE, for the script's environment.
};

struct ConfinedResult : ScriptResult {
  std::string stopped;  // The cap that it went over, if it did. It then has no failure.
};

class Sandbox {
 public:
  // Throws Error if bubblewrap is required and does not work.
  Sandbox(Target target, SandboxOptions options);

  const Target& target() const { return target_; }
  bool isolated() const { return !bubblewrap_.empty(); }
  std::string description() const;  // What protects the machine, and what does not.

  // Several threads may call this at once.
  ConfinedResult run(const std::string& source, ScriptOptions options) const;

 private:
  void confine(Launch& launch, const fs::path& scratch) const;
  std::vector<std::string> isolation(const fs::path& scratch, const fs::path& folder) const;

  Target target_;
  SandboxOptions options_;
  std::string bubblewrap_;  // Empty if it is not used,
  std::string why_not_;     // for this reason.
  std::vector<fs::path> readable_;
};

}  // namespace dangle
