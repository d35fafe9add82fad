// Leaves no temporary folder behind when a signal ends the command.
#pragma once

namespace dangle {

// Make one at the start of main. On SIGTERM, SIGINT or SIGHUP, unless a command has a handler of
// its own, the children end, every ScratchFolder is removed, and the process dies of that signal.
// The destructor removes the folders of forks that were killed.
class TidyEnding {
 public:
  TidyEnding(int argc, char** argv);
  ~TidyEnding();
  TidyEnding(const TidyEnding&) = delete;
  TidyEnding& operator=(const TidyEnding&) = delete;
};

}  // namespace dangle
