// The one place where a failure gets its cause, for every command.
#pragma once

#include "diagnose/diagnosis.h"
#include "findings/finding.h"

namespace dangle {

// From the failure's facts, which must outlive the result. No source line plays a part.
Diagnosis derive(const Failure& failure);

// Sets failure, cause, id, title and the labels. Where no call of a binding explains the failure,
// the `# cause: TEXT` with which the scripts of `dangle fuzz` open counts instead.
Finding diagnose(const Failure& failure, std::string_view script = {});

// The text of the opening comment `# KEY: TEXT`; empty if the script has none.
std::string declared(std::string_view script, std::string_view key);

}  // namespace dangle
