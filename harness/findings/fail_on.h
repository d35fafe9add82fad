// The option --fail-on: which findings fail a run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "findings/finding.h"

namespace dangle {

inline constexpr const char* kFailOnHelp =
    "Fail only on these classes or origins, such as lifetime,refcount or own";

// The labels in "lifetime,refcount", as Summary::fail_on keeps them. A label is the name of a class
// or of an origin; any other throws Error.
std::vector<std::string> parse_fail_on(std::string_view list);

// Whether the finding's class or its origin is among the labels. No labels stand for all.
bool fails_on(const std::vector<std::string>& labels, const Finding& finding);

// The names in a list with commas, each of which must be among `allowed`. `option` is for the
// Error.
std::vector<std::string> parse_labels(std::string_view option, std::string_view list,
                                      const std::vector<std::string_view>& allowed);

}  // namespace dangle
