// One job of a campaign: libFuzzer, its workers, and the triage of their failures.
#pragma once

#include "diagnose/known_bugs.h"
#include "search/campaign.h"
#include "search/ledger.h"
#include "worker/binding.h"

namespace dangle {

struct JobSetting {
  const CampaignOptions& options;
  const Binding& binding;
  Ledger& ledger;
  const KnownBugs& known;
  size_t number;
  fs::path new_inputs;    // Where libFuzzer writes.
  double campaign_began;  // On the clock of now(), counting earlier runs.
};

// For a forked process, since libFuzzer runs once in a process. Ends when the ledger says stop,
// or when the sweeps are done if nothing else is asked for.
[[noreturn]] void run_job(const JobSetting& setting);

}  // namespace dangle
