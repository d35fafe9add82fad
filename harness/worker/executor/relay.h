// Hands reusable results on from one program to the next.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "ownership/ownership.h"
#include "worker/executor/reference.h"

namespace dangle {

// Making an object such as a compiler's context can cost more than all the other steps of a
// program. So a teardown may leave it here, and a later program then owns it like a new one. One
// that the program drops itself is made anew, since the fence protects only what a program made.
// So is one that it reconfigures, which could not be handed on: a spare is worth more with age.
class Relay {
 public:
  Relay(const Catalogue& catalogue, const Ownership& model)
      : catalogue_(catalogue), model_(model) {}

  void begin(std::span<const Step> written, bool allowed);  // The steps before the teardown.

  Reference take(const Step& step);       // Null if the step has to run.
  void offer(Var var, PyObject* object);  // Before the variable is dropped.
  // Something is left behind in the program's reusable results.
  void spoil() { is_spoiled_ = true; }

  int gain() const { return gain_; }  // In results held here, since `begin`.

 private:
  using Variables = std::bitset<kMaxSteps>;

  const Catalogue& catalogue_;
  const Ownership& model_;
  std::vector<Reference> spares_;
  Variables relayed_;
  bool is_spoiled_ = false;
  int gain_ = 0;
};

}  // namespace dangle
