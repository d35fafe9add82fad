// Compares a finding with the build before.
#pragma once

#include "search/campaign.h"

namespace dangle {

// Marks it as in the baseline if its script fails there with the same cause, and otherwise says in
// its status_reason how the two differ. Does nothing without a baseline.
void compare_with_baseline(Finding& finding, const CampaignOptions& options);

}  // namespace dangle
