// The driver's end of a fork server: runs programs in the target, and watches from outside.
#pragma once

#include <optional>

#include "support/shared.h"
#include "support/usage.h"
#include "worker/binding.h"
#include "worker/detectors.h"
#include "worker/run_result.h"

namespace dangle {

class Worker {
 public:
  Worker(const Binding& binding, Memory memory);  // Returns at once; the server starts meanwhile.

  // A step that keeps the processor for `patience` seconds is a hang. The program includes its
  // teardown. Throws Error if the server fails, which is never the program's doing.
  RunResult run(const Program& program, const RunOptions& options, double patience = 1);

  // Throws Error unless the detector stops a read of freed memory.
  void prove_armed();

  void retire();  // The next program gets a new fork.

  Memory memory() const { return memory_; }
  Channel& channel() const { return *channel_; }
  std::vector<std::string> degradations() const;  // Why the fence has covered less than it should.
  Usage usage() const;                            // Of the server and all its forks.

 private:
  void start_server(const char* manner);  // "warm" or "cold"
  pid_t await_server();
  std::optional<Reply> receive(double seconds);
  Reply expect(Reply::What what);
  std::string log() const;
  Failure report_of_hang();
  std::optional<Failure> await(double patience);

  const Binding& binding_;
  Memory memory_;
  ScratchFolder scratch_;
  Shared<Channel> channel_;
  Descriptor log_, spawn_requests_, run_requests_, replies_;
  std::optional<Process> server_;
  pid_t server_pid_ = 0;  // Once it is ready. A sandbox may put a process of its own in between.
  pid_t fork_ = 0;
  uint64_t runs_ = 0;  // By this fork.
};

}  // namespace dangle
