// The model for a binding that nobody has described. It promises nothing, and goes by what was
// seen: where each handle came from, what it was given, and which calls free memory.
#pragma once

#include "ownership/ownership.h"

namespace dangle {

class ObservedOwnership : public Ownership {
 public:
  explicit ObservedOwnership(const Catalogue& catalogue) : catalogue_(catalogue) {}

  void reset() override { handles_.clear(); }
  const Forecast& forecast(const Step& step) override;
  void enter_body(const Step& step, const void* argument) override;
  void leave_body() override {}
  std::optional<Violation> record(const Step& step, const Observation& seen) override;
  void abandon(Var var) override { handles_[var].held = false; }

  bool exists(Var var) const override;
  size_t held() const override;

  void describe(const Step& step, Features& features) const override;
  GridPlace place_of(const Step& step, Var operand) const override;
  std::vector<GridCell> grid() const override;

 private:
  enum class State : uint8_t { kAlive, kSourceDropped, kArgumentDropped, kSourceChanged };

  // The handle depends on `other`, since the action made it from that or gave that to it.
  struct Tie {
    Var other;
    ActionId action;
    bool is_source;
  };
  struct Handle {
    bool held = false;
    TypeId type = kNoType;
    std::vector<Tie> ties;
    std::optional<ActionId> changed_by;  // A call that freed memory, on what it came from.
  };

  void bind_result(const Step& step);
  bool descends_from(Var var, Var ancestor) const;
  State state_of(Var var) const;
  void suspect(Var var, int depth);
  std::string_view name_of(ActionId action) const;

  const Catalogue& catalogue_;
  std::vector<Handle> handles_;  // By variable.
  Forecast forecast_;
};

}  // namespace dangle
