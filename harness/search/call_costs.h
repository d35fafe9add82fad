// Learns which calls take as long as whole programs, though no profile says so.
#pragma once

#include <vector>

#include "program/program.h"

namespace dangle {

class CallCosts {
 public:
  explicit CallCosts(const Catalogue& catalogue) : catalogue_(catalogue) {}

  void learn(const Step& step, double seconds);
  bool is_costly(const Step& step) const;  // With these choices, and lately.

 private:
  struct Mean {
    float seconds = 0;
    uint8_t samples = 0;
  };

  const Catalogue& catalogue_;
  std::vector<Mean> means_ = std::vector<Mean>(size_t{1} << 18);  // By hash of the call.
};

}  // namespace dangle
