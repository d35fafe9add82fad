// Hands contexts on from one program to the next.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "model/model.h"
#include "worker/executor/reference.h"

namespace dangle {

// Making a context and loading its dialects costs more than all the other steps of a program. So a
// teardown may leave its contexts here, and a later program then owns them like new ones. A program
// that drops a context itself gets a new one, since the fence protects only what a program made.
class Relay {
 public:
  Relay(const Catalogue& catalogue, const Model& model) : catalogue_(catalogue), model_(model) {}

  void begin(std::span<const Step> written, bool allowed);  // The steps before the teardown.

  Reference take(const Step& step);       // Null if the step has to run.
  void offer(Var var, PyObject* object);  // Before the variable is dropped.
  void spoil() { may_keep_ = false; }     // Something is left behind in the program's contexts.

  int gain() const { return gain_; }  // In contexts held here, since `begin`.

 private:
  bool is_plain_context(const Step& step) const;
  bool may_reconfigure(const Action& action) const;

  const Catalogue& catalogue_;
  const Model& model_;
  std::vector<Reference> spares_;
  std::bitset<kMaxSteps> plain_contexts_;  // By variable.
  bool may_take_ = false, may_keep_ = false;
  int gain_ = 0;
};

}  // namespace dangle
