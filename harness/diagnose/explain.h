// A finding in a sentence or two: what happened, and why the verdict is what it is.
#pragma once

#include "findings/finding.h"

namespace dangle {

std::string explain(const Finding& finding);

}  // namespace dangle
