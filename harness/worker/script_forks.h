// Runs scripts in forks of an interpreter that has only imported what they import.
#pragma once

#include "worker/script.h"

namespace dangle {

// A fork lacks its parent's threads and shares its addresses, so this can repeat a fresh process,
// but cannot stand in for the first one.
class ScriptForks {
 public:
  ScriptForks(const Target& target, ScriptOptions options)
      : target_(target), options_(std::move(options)) {}

  // Nothing if the interpreter died, or the fork outlasted its time. The output is not kept.
  std::optional<ScriptResult> run(const std::string& source, double seconds);
  double cpu_seconds() const { return server_ ? server_->cpu_seconds : 0; }

 private:
  struct Server {
    Server(const Target& target, const ScriptOptions& options);

    ScriptFolder folder;
    Pipe requests;  // With both ends open, writing raises no SIGPIPE.
    Descriptor replies, errors;
    std::optional<Process> process;
    double cpu_seconds = 0;
  };

  const Target& target_;
  ScriptOptions options_;
  std::optional<Server> server_;
};

}  // namespace dangle
