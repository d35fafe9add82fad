// Replays what earlier runs found, before a campaign goes on.
#pragma once

#include "diagnose/known_bugs.h"
#include "search/campaign.h"

namespace dangle {

// The findings in the result folder, and the known bugs that have a script, each with its status
// and its cause as they are now, and saved. `stop` is asked between them.
std::vector<Finding> recheck(const CampaignOptions& options, KnownBugs& known, bool (*stop)());

}  // namespace dangle
