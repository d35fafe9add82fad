// The known-bug file.
#pragma once

#include <string>
#include <vector>

#include "findings/finding.h"

namespace dangle {

struct KnownBug {
  std::string id, reason, link;  // The reason is never empty.
  std::string cause;             // Optional, as are the rest; accept_findings fills them in.
  std::string script;            // Replayed to tell whether the bug is fixed.
  std::optional<Failure> seen;   // Kind and sites, to match reports against.
};

std::vector<KnownBug> load_known(const fs::path& file);

// Sets Finding::known on the findings that are listed, and clears it on the others.
void mark_known(std::vector<Finding>& findings, const std::vector<KnownBug>& known);

// Appends the findings that the file lacks, keeping its text as it is. Returns how many.
size_t accept_findings(const fs::path& file, const std::vector<Finding>& findings,
                       const std::string& reason);

}  // namespace dangle
