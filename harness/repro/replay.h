// The outcome of what is not a script: a program, a fuzz target's input, or a log to search for.
#pragma once

#include <cstdint>

#include "repro/input.h"
#include "repro/reproduce.h"

namespace dangle {

Outcome program_outcome(const Target& target, const std::string& program,
                        const std::vector<std::string>& action_files);

// On the first of the input's fuzz targets that fails.
Outcome artifact_outcome(const Input& input, const Pressure& pressure);

// Fuzzes towards the calls that the log names. It fails if a finding is a close match. The
// campaign's results go to `out`, unless that is empty.
Outcome search_outcome(const Target& target, const CrashLog& log, double seconds, uint64_t seed,
                       const fs::path& out);

}  // namespace dangle
