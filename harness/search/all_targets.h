// Runs a campaign and every executable of fuzzers/ in turn, under one budget.
#pragma once

#include "search/campaign.h"

namespace dangle {

// Their crashes join the findings in `options.out`, and their corpora go in OUT/target-corpus.
void run_all_targets(const CampaignOptions& options);

}  // namespace dangle
