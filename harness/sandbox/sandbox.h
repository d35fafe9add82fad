// Runs a stranger's script with as little of the machine as the binding needs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/isolation.h"
#include "worker/script.h"

namespace dangle {

struct SandboxOptions {
  std::string mode = "auto";  // The value of --sandbox: "auto", "require" or "off".
  uint64_t memory_megabytes = 2048;
  std::vector<std::string> shared;     // Further paths that the script may read.
  std::vector<std::string> variables;  // NAME or NAME=VALUE, for the script's environment.
};

struct ConfinedResult : ScriptResult {
  std::string stopped;  // The cap that it went over, if it did. It then has no failure.
};

class Sandbox {
 public:
  // Throws Error if the mode needs isolation and no method works.
  Sandbox(Target target, const SandboxOptions& options);

  const Target& target() const { return isolation_.target(); }
  bool isolated() const { return isolation_.method() != Isolation::Method::kNone; }
  std::string description() const;  // What protects the machine, and what does not.

  // Several threads may call this at once.
  ConfinedResult run(const std::string& source, ScriptOptions options) const;

 private:
  Isolation isolation_;
};

}  // namespace dangle
