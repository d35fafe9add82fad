// Replays what earlier runs found, before a campaign goes on.
#pragma once

#include "search/campaign.h"

namespace dangle {

// The findings in the result folder, and the known bugs that have a script, each marked as still
// failing, fixed or back again, and saved. `stop` is asked between them.
std::vector<Finding> recheck(const CampaignOptions& options, bool (*stop)());

}  // namespace dangle
