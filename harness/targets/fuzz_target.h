// Runs one of the libFuzzer executables of fuzzers/ on one input.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/finding.h"

namespace dangle {

// The NAME_fuzzer executables of this build tree, or else of its sibling for the asan preset.
std::vector<fs::path> fuzz_targets();

// From a path, or a name with or without "_fuzzer". Throws Error if there is none.
fs::path find_fuzz_target(const std::string& name_or_path);

// The finding has `target` and `input` set, and its rate is that of this one run. Throws Error if
// the executable fails in a way that no detector reports.
std::optional<Finding> run_fuzz_target(const fs::path& executable, std::string_view input,
                                       double seconds = 25);

}  // namespace dangle
