// A limit on the share of a job's time that one costly pursuit may take.
#pragma once

#include "support/usage.h"

namespace dangle {

class Budget {
 public:
  explicit Budget(double share) : share_(share) {}

  void spend(double seconds) { spent_ += seconds; }
  void leave_out(double seconds) { began_ += seconds; }  // They earn no share.
  bool is_spent() const { return spent_ > share_ * (now() - began_); }

 private:
  double share_;
  double began_ = now(), spent_ = 0;
};

}  // namespace dangle
