// Reads the crash logs of sanitizers, debuggers and assertion handlers.
#pragma once

#include <optional>
#include <string_view>

#include "triage/failure.h"

namespace dangle {

// The first failure that the log reports, if it reports one.
std::optional<Failure> parse_log(std::string_view text);

}  // namespace dangle
