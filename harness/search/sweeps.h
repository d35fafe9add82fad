// Goes through each way of ending a life once, in a fixed order, so that a short run is repeatable.
#pragma once

#include <functional>
#include <map>

#include "program/scenario.h"
#include "worker/channel.h"

namespace dangle {

// What became of one program of a sweep.
struct Trial {
  enum class Ending {
    kPassed,
    kHazard,  // It touched what was freed or never built.
    kOther,   // It failed in a way that the step may have by itself.
  };
  Ending ending = Ending::kPassed;
  size_t step = 0;                  // That failed.
  int memory_step = -1;             // The last that allocated or freed the memory at fault.
  std::vector<StepState> outcomes;  // Of the steps that were reached.
  std::vector<Var> dangling;        // Into what RunOptions::watched_step or a later one freed.
  bool is_blind = false;            // The detector cannot tell which those are.
  int body_ran_in = -1;             // The step during which a body last ran.

  // A hazard that only later steps have brought about is another bug than the one looked for.
  bool shows_hazard_of(const Program& start) const {
    return ending == Ending::kHazard && memory_step < std::ssize(start);
  }
  bool fails_between(size_t begin, size_t end) const {
    return ending != Ending::kPassed && begin <= step && step < end;
  }
};

class Sweeps {
 public:
  // Runs a program with its teardown, and looks after any failure.
  using Run = std::function<Trial(const Program&, RunOptions)>;

  Sweeps(const Repertoire& repertoire, Run run);

  // Each probe is a few programs about one action or one change. The package's own come first.
  size_t size() const { return probes_.size(); }
  size_t own_size() const { return own_size_; }
  void run_probe(size_t number) const;

  // True if that showed a hazard.
  bool use_in_every_way(const Scenario& start, Var subject, RunOptions options = {}) const;

 private:
  using Sweep = void (Sweeps::*)(int) const;
  struct Task {
    Sweep sweep;
    int subject;  // An action, or a place in `changes_`.
  };

  // A specimen is changed, or is handed to another object, which may take its content and die.
  struct Change {
    int specimen;
    TypeId type;
    ActionId action;
    bool hands_over;
  };

  // Something that an object gave, with the actions that lead to it.
  struct Part {
    Var var;
    std::vector<ActionId> route;
  };
  // Adds a change to a program, and has that watched. False if it cannot.
  using MakeChange = std::function<bool(Scenario&, RunOptions&)>;

  static constexpr size_t kMostParts = 20, kBriefUses = 3, kManyUses = 12, kMostUses = 90;
  static constexpr size_t kMostDetours = 4;  // Around steps that fail by themselves, in one probe.

  template <typename T>
  static std::span<const T> first(std::span<const T> items, size_t most) {
    return items.first(std::min(items.size(), most));
  }

  static RunOptions watching_last(const Scenario& scenario, bool measure = false) {
    return {.measure = measure,
            .watched_step = static_cast<int16_t>(scenario.program().size() - 1)};
  }

  // In sweeps_invalidate.cpp.
  std::vector<Change> changes_of_specimens() const;
  void invalidate(int number) const;
  void recall(ActionId action) const;
  void fail_under_parts(ActionId action, int16_t choice) const;
  std::vector<Part> take_parts(Scenario& scenario, Var owner,
                               std::span<const ActionId> givers) const;
  bool change_under_parts(const Scenario& start, Var owner, ActionId change,
                          const MakeChange& make_change) const;
  bool change_under_parts(const Scenario& start, Var owner, ActionId change,
                          const MakeChange& make_change, std::span<const ActionId> givers) const;

  // In sweeps_reenter.cpp.
  void reenter(ActionId action) const;
  void override_methods(ActionId action) const;
  std::vector<Scenario> with_each_body(const Scenario& start) const;
  void reenter_later(const Scenario& start,
                     const std::vector<std::function<void(Scenario&)>>& triggers) const;

  // In sweeps_cycles.cpp.
  void cycle(ActionId action) const;
  void tie(ActionId action) const;
  bool hang_from_cycle(Scenario& scenario, Var var) const;  // False if its type has no such action.

  void control(ActionId action) const;
  void call_before_filling(const Scenario& example, Var receiver) const;
  void orphan(ActionId action) const;
  void alias(ActionId action) const;
  void argument(ActionId action) const;
  void construct(ActionId action) const;
  void fail(ActionId action) const;
  void refuse(ActionId action) const;
  void race(ActionId action) const;

  Scenario example_of(ActionId action, int16_t choice = 0) const;
  int16_t choices_of(ActionId action) const;
  bool use_if_suspect(const Scenario& start, Var subject, RunOptions options) const;

  const Repertoire& repertoire_;
  const Catalogue& catalogue_;
  Run run_;
  std::vector<Change> changes_;
  std::vector<ActionId> cycles_;  // Those of Probe::kCycle.
  // By action: how often it failed as a use, with nothing freed or unbuilt to blame.
  mutable std::vector<int> own_failures_;
  mutable std::vector<size_t> full_uses_;  // By type.
  // By a change and the giver of a part: how often that part seemed to dangle, and bore every use.
  mutable std::map<std::pair<ActionId, ActionId>, int> false_alarms_;
  // By the giver of a part and the action before: how often taking that part alone has failed.
  mutable std::map<std::pair<ActionId, ActionId>, int> failed_takings_;
  std::vector<Task> probes_;
  size_t own_size_ = 0;
};

}  // namespace dangle
