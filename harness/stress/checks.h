// What a stressed command was checked for, so that a run without findings can be believed.
#pragma once

#include "stress/stress.h"

namespace dangle {

struct Checks {
  bool any = false;                // An extension module was imported under the detectors.
  std::vector<std::string> lines;  // Which, and where the checks were weaker than they can be.
  std::string problem;             // Why a run without findings proves nothing; usually empty.
};

Checks checks_made(const StressOptions& options, const fs::path& reports);

}  // namespace dangle
