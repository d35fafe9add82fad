// Does in the helper what the program is about to do.
#pragma once

#include <string>
#include <vector>

#include "core/answer.h"

namespace safe_mlir::helper {

core::Verdict perform(const core::Request& request, const std::vector<std::string>& parts,
                      core::Answer& answer);

}  // namespace safe_mlir::helper
