// The known-bug file.
#pragma once

#include <string>
#include <vector>

#include "findings/finding.h"

namespace dangle {

// The first line of a script that only runs a whole command again.
inline constexpr std::string_view kWholeCommandMark = "# The failure needs the whole command.";

struct KnownBug {
  std::string id, reason, link;      // The reason is never empty.
  std::string cause;                 // Optional, as are the rest; accept_findings fills them in.
  std::string script;                // Replayed to tell whether the bug is fixed.
  std::optional<Failure> seen;       // Kind and sites, to match reports against.
  std::vector<std::string> also_in;  // The further members of its group that were accepted.
  // Written by hand or by release 0.1, so that its id may be one that no finding has now.
  bool is_released = true;

  bool can_be_replayed() const { return !script.empty() && !script.starts_with(kWholeCommandMark); }
};

std::vector<KnownBug> load_known(const fs::path& file);

// Sets Finding::known on the findings that are listed, by id or by an alias, and clears it on the
// others. A group is known only as far as its members are.
void mark_known(std::vector<Finding>& findings, const std::vector<KnownBug>& known);

// Appends the findings that the file lacks, and the new members of those that it has, keeping its
// text as it is. Returns for how many findings it added something.
size_t accept_findings(const fs::path& file, const std::vector<Finding>& findings,
                       const std::string& reason);

}  // namespace dangle
