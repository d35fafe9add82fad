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

  // Spares the replay of an entry that has this finding's id and script.
  void note_replay(const Finding& replayed);
  const std::vector<KnownBug>& bugs() const { return bugs_; }

 private:
  std::vector<KnownBug> bugs_;
  // By an entry's id. Empty if its script passes; nothing if that proved nothing.
  std::map<std::string, std::optional<std::string>> causes_;
};

}  // namespace dangle
