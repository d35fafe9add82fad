// The repro.py of a finding that needs its whole command, and the way back from it to the options.
#pragma once

#include "stress/stress.h"

namespace dangle {

// If `tests` is not empty, the hook runs only those.
std::string script_that_reruns(const StressOptions& options,
                               const std::vector<std::string>& tests = {});

// Throws Error if the script does not say how it was stressed.
StressOptions options_that_rerun(const std::string& script);

// Notes in the user's cache folder that this user ran the script's command, so that it can be told
// from a stranger's. A cache that cannot be written is no error.
void vouch_for(const std::string& script);
bool is_vouched_for(const std::string& script);

}  // namespace dangle
