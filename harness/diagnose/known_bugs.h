// Matches findings with a known-bug file, whichever release wrote it.
#pragma once

#include <map>

#include "findings/known.h"
#include "worker/target.h"

namespace dangle {

// As a finding that has not been replayed.
Finding finding_of(const KnownBug& bug);

class KnownBugs {
 public:
  explicit KnownBugs(std::vector<KnownBug> bugs) : bugs_(std::move(bugs)) {}

  // Sets Finding::known. An entry of release 0.1 stands for the bug that its script shows now, and
  // not for others that once shared its id; the finding's aliases are corrected to say so.
  void mark(Finding& finding, const Target& target);

  void note_replay(const std::string& id, const std::string& cause) { causes_[id] = cause; }
  const std::vector<KnownBug>& bugs() const { return bugs_; }

 private:
  std::vector<KnownBug> bugs_;
  // By an entry's id. Empty if its script passes; nothing if that proved nothing.
  std::map<std::string, std::optional<std::string>> causes_;
};

// The first line of a script that only runs a whole command again.
inline constexpr std::string_view kWholeCommandMark = "# The failure needs the whole command.";

}  // namespace dangle
