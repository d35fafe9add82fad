// Reads the lines that tap/facts.cpp adds to a report.
#pragma once

#include <string_view>

#include "findings/facts.h"

namespace dangle {

// Does nothing for a key that is not the tap's.
void read_fact(std::string_view key, const std::string& value, Facts& facts);

}  // namespace dangle
