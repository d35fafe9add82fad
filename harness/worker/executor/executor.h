// Runs programs in this process's interpreter, with the model following each step.
#pragma once

#include <unordered_map>

#include "ownership/ownership.h"
#include "worker/channel.h"
#include "worker/executor/gauges.h"
#include "worker/executor/reference.h"
#include "worker/executor/relay.h"

namespace dangle {

// There is one in a process. Every call needs the GIL.
class Executor {
 public:
  // `evaluate` is what dangle.inside.server.prepare returns.
  Executor(Catalogue catalogue, Reference evaluate, Channel& channel);

  // Runs the channel's program, and fills in its trace, tally and lifetime coverage.
  void run();
  void catch_up();  // In the server: compiles what its last fork had to.

  const Catalogue& catalogue() const { return catalogue_; }
  Reference take_variables() { return std::move(variables_); }

 private:
  struct Fence {
    Fence();
    void (*begin)(int);
    void (*step)(int);
    void (*exact)(int);
    void (*end)();
    int (*worn)();
    int (*dangles)(const void*, int);
  };

  static PyObject* on_body(PyObject* index, PyObject* arguments);
  PyObject* function_for(const Step& step);
  void compile_written_actions();

  template <typename Visit>
  void for_each_call(const Visit& visit) const;
  bool has_unmeasured_call() const;

  bool run_once();
  void run_step(size_t at);
  void run_body(size_t at, PyObject* argument);
  void note_dangling(size_t at);
  void announce(size_t at, const Forecast& forecast);
  void tally(size_t at, StepState outcome);
  Reference call(size_t at);
  void observe(size_t at, Reference value);
  void assign(Var var, Reference value);
  bool is_known(uint64_t cause) const;
  void report(std::string_view kind, const Check& check);
  void report_drift(std::string_view kind, const Check& check);
  bool has_stopped() const;

  Catalogue catalogue_;
  std::unique_ptr<Ownership> model_;
  Reference evaluate_;
  Channel& channel_;
  Gauges gauges_;
  Relay relay_{catalogue_, *model_};
  Fence fence_;
  Reference variables_;                                // A list, by variable.
  std::vector<Reference> bodies_;                      // By step: what its `$body` calls.
  std::unordered_map<uint64_t, Reference> functions_;  // By action and choices.

  std::span<const Step> program_;
  std::array<PyObject*, kMaxSteps> compiled_{};
  std::array<int, kMaxSteps> body_calls_{};
  std::optional<size_t> running_;  // The step that is not inside a body.
  bool in_body_ = false;
  size_t damage_shared_ = 0;
  bool is_repeat_ = false;
  bool kept_a_variable_ = false;  // A drop was avoided.
  int64_t live_before_ = 0;       // What the last count of a teardown gave before the program.
};

}  // namespace dangle
