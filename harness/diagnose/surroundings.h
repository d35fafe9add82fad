// Says where a finding was made.
#pragma once

#include "findings/finding.h"
#include "worker/detectors.h"

namespace dangle {

// Sets the finding's python, package and environment. Without a `package`, it is that of the module
// which the cause names.
void place_finding(Finding& finding, const std::vector<CheckedModule>& modules,
                   const std::string& package);

}  // namespace dangle
