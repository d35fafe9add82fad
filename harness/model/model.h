// Follows a program: forecasts each step, and judges what the binding did with it.
#pragma once

#include <optional>
#include <span>

#include "model/effects.h"
#include "program/script.h"

namespace dangle {

struct Observation {
  bool returned = true;
  bool refused = false;          // It raised RuntimeError.
  const void* object = nullptr;  // The result, if there is one.
  Reading reading;
};

// The binding broke a promise.
struct Violation {
  std::string_view kind;  // Of failure, by name.
  Check check;
  std::optional<Suspect> cause;  // Nothing for a leak, which any step may have caused.
};

// The cause of a failure in this action that nothing else explains, if that is always the same.
std::optional<Suspect> own_suspect(const Action& action);

class Model {
 public:
  // Throws Error if an action's effect is unknown, or does not fit what the action takes.
  explicit Model(const Catalogue& catalogue);

  void reset();

  // Changes nothing. Valid until the next call. Every operand must exist.
  const Forecast& forecast(const Step& step);

  // The step's body is about to run, with `argument` as the step's result.
  void enter_body(const Step& step, const void* argument);
  void leave_body();

  // Call after each step that ran. Unless the step has a body, it was the last one forecast.
  std::optional<Violation> record(const Step& step, const Observation& seen);

  // For a variable that stays assigned although the program dropped it.
  void abandon(Var var);

  bool exists(Var var) const;
  const World& world() const { return world_; }
  std::span<const Suspect> damage() const { return damage_; }  // Of the steps so far.
  size_t effect_index(ActionId action) const;
  Family family_of(TypeId type) const { return families_[type]; }

 private:
  struct Rule {
    const Effect* effect;
    std::vector<Hop> path;
  };

  Rule rule_for(const Action& action) const;
  void gather(const Step& step);
  void run_effect(const Step& step, bool commit);
  void suspect_operand(const Handle& handle);
  void suspect_circumstances(const Step& step);
  void suspect_dropped_sources(const Action& action);
  void bind_result(const Step& step, const void* object);
  bool is_sure(const Handle& handle) const;
  std::optional<Violation> judge(const Step& step, const Observation& seen) const;
  std::optional<Violation> judge_identity(Var var) const;

  const Catalogue& catalogue_;
  std::vector<Rule> rules_;       // By action.
  std::vector<Family> families_;  // By type.

  World world_;
  std::vector<Suspect> damage_;
  std::string_view last_change_;  // The action that last changed IR.
  Fate last_death_ = Fate::kAlive;
  const Action* callback_ = nullptr;  // The action whose callback is running.
  bool cycles_may_linger_ = false;    // Since the last collection, a reference was released.

  Forecast forecast_;
  std::vector<Handle*> operands_;
  Handle result_;
  NodeId known_nodes_ = 0;  // Before the effect ran.
};

}  // namespace dangle
