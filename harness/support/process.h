// Child processes that never outlive dangle.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/files.h"

namespace dangle {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

// Puts `entry` first in a variable that is a list with colons, such as PYTHONPATH.
void prepend_path(Environment& environment, const std::string& name, const std::string& entry);

// The absolute path of what a shell would run, with links left as they are; empty if there is none.
std::string find_program(const std::string& name, const Environment& environment);

// Both ends are closed on exec.
struct Pipe {
  Pipe();
  Descriptor reader, writer;
};

struct Launch {
  std::vector<std::string> argv;  // argv[0] is looked up in PATH.
  Environment environment = current_environment();
  fs::path folder;                 // Empty: the current one.
  std::map<int, int> descriptors;  // The child's number, then ours. Others of 0 to 2 are inherited.
  // Given the new process. What it returns is destroyed before that number can name another.
  std::function<std::shared_ptr<void>(pid_t)> companion;
};

// Runs in a process group of its own, with core dumps off. The whole group is killed when the
// process ends, when this object does, and when dangle dies, even of SIGKILL.
class Process {
 public:
  explicit Process(const Launch& launch);  // Throws Error if the program cannot be started.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  // The status as waitpid gives it, or nothing if the process still runs after `seconds`.
  std::optional<int> wait(double seconds);
  // Kills the group if it still runs, and gives the status.
  int stop();
  // For poll: readable once the process has ended. It is -1 before Linux 5.3.
  int ended() const { return ended_.get(); }

 private:
  pid_t pid_ = -1, guardian_ = -1;
  Descriptor lifeline_, ended_;
  std::shared_ptr<void> companion_;
  std::optional<int> status_;
};

// Keeps the start and the end of a stream, `cap` bytes in all.
class CappedText {
 public:
  explicit CappedText(size_t cap) : half_(cap / 2) {}
  void append(std::string_view bytes);
  std::string text() const;

 private:
  size_t half_, dropped_ = 0;
  std::string head_, tail_;
};

struct Completed {
  int status = 0;  // As waitpid gives it.
  bool timed_out = false;
  bool started = false;  // It wrote to StartUp::descriptor.
  std::string out, err;  // Past the cap, the start and the end are kept.
};

// Runs to the end with `input` as standard input, and collects the output.
Completed run(Launch launch, double seconds, std::string_view input = {},
              size_t max_output = size_t{16} << 20);

// The time limit starts when the child writes to `descriptor`, which it must do within `seconds`.
struct StartUp {
  int descriptor;
  double seconds;
};
Completed run(Launch launch, double seconds, std::string_view input, size_t max_output,
              const std::optional<StartUp>& start_up);

}  // namespace dangle
