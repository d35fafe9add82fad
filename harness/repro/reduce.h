// Shrinks a failing script while it keeps its cause. The package dangle.reduce proposes each
// smaller script, and this runs it.
#pragma once

#include <functional>
#include <string>

#include "repro/reproduce.h"

namespace dangle {

struct Reduction {
  Finding finding;  // Of the smallest script so far.
  size_t statements_before = 0, statements = 0, runs = 0;
  bool finished = false;  // Nothing more can be removed; otherwise the time ran out.
};

// `failing` is what reproduce gave. `on_smaller` sees every step.
Reduction reduce(const Sandbox& sandbox, const Outcome& failing, const Pressure& pressure,
                 double seconds, const std::function<void(const Reduction&)>& on_smaller);

// A pytest file whose test fails for as long as the finding's script does.
std::string regression_test(const Finding& finding);

}  // namespace dangle
