// Child processes that never outlive dangle.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace dangle {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

struct Launch {
  std::vector<std::string> argv;  // argv[0] is looked up in PATH.
  Environment environment = current_environment();
  fs::path folder;                 // Empty: the current one.
  std::map<int, int> descriptors;  // The child's number, then ours. Others of 0 to 2 are inherited.
};

// Runs in a process group of its own, with core dumps off. It is killed when dangle dies, and its
// whole group when this object does.
class Process {
 public:
  explicit Process(const Launch& launch);  // Throws Error if the program cannot be started.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  // The status as waitpid gives it, or nothing if the process still runs after `seconds`.
  std::optional<int> wait(double seconds);

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

struct Completed {
  int status = 0;  // As waitpid gives it.
  bool timed_out = false;
  std::string out, err;  // Past the cap, the start and the end are kept.
};

// Runs to the end with `input` as standard input, and collects the output.
Completed run(Launch launch, double seconds, std::string_view input = {},
              size_t max_output = size_t{16} << 20);

}  // namespace dangle
