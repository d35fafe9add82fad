// Runs one stored program, for `dangle repro`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/finding.h"
#include "program/text.h"
#include "worker/target.h"

namespace dangle {

// Both throw Error if the program is malformed, or needs API that the target lacks.
std::optional<Finding> replay_program(const Target& target, std::string_view text,
                                      const std::vector<std::string>& action_files = {});
std::string program_script(const Target& target, std::string_view text,
                           const std::vector<std::string>& action_files = {});

}  // namespace dangle
