// The ownership of MLIR's objects: forecasts each step, and judges what the binding did with it.
#pragma once

#include <optional>
#include <span>

#include "profiles/mlir/effects.h"
#include "program/script.h"

namespace dangle {

class Model : public Ownership {
 public:
  explicit Model(const Catalogue& catalogue);

  void reset() override;
  const Forecast& forecast(const Step& step) override;
  void enter_body(const Step& step, const void* argument) override;
  void leave_body() override;
  std::optional<Violation> record(const Step& step, const Observation& seen) override;
  void abandon(Var var) override;

  bool exists(Var var) const override;
  size_t held() const override;
  std::span<const Suspect> damage() const override { return damage_; }

  void describe(const Step& step, Features& features) const override;
  GridPlace place_of(const Step& step, Var operand) const override;
  std::vector<GridCell> grid() const override;

  bool may_reconfigure(const Action& action) const override;
  // A guarded build frees IR with its last handle, whatever was done to it.
  bool has_left_nothing() const override {
    return catalogue_.promises.guarded || (!world_.lost_track && damage_.empty());
  }

 private:
  struct Rule {
    const Effect* effect;
    std::vector<Hop> path;
  };

  size_t effect_index(ActionId action) const;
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

  TypeId capsule_ = kNoType, operation_ = kNoType;
  World world_;
  std::vector<Suspect> damage_;
  const Action* last_change_ = nullptr;  // The action that last changed IR.
  Fate last_death_ = Fate::kAlive;
  const Effect* callback_ = nullptr;  // Of the action whose callback is running.
  bool cycles_may_linger_ = false;    // Since the last collection, a reference was released.

  Forecast forecast_;
  std::vector<Handle*> operands_;
  Handle result_;
  NodeId known_nodes_ = 0;  // Before the effect ran.
};

}  // namespace dangle
