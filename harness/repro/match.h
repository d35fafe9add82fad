// Ranks known findings by how well they match a failure.
#pragma once

#include <string>
#include <vector>

#include "findings/finding.h"

namespace dangle {

struct Match {
  enum class Grade { kPossible, kClose, kSameId };

  Grade grade = Grade::kPossible;
  double score = 0;
  std::string id, cause, reason, link;
  std::vector<std::string> evidence;  // Such as "same kind" and "freed the same way".
};

std::string_view name_of(Match::Grade grade);  // "possible", "close", "same-id".

// A finding of a result folder, or an entry of a known-bug file.
struct Precedent {
  std::string id, cause, reason, link, script;
  std::optional<Failure> failure;
  bool is_released = false;  // As in KnownBug.
};

Precedent precedent_of(const Finding& finding);

// Each path is a known-bug file, a result folder or a finding's folder. None is changed.
std::vector<Precedent> load_precedents(const std::vector<std::string>& paths);

// Best first, without those that cannot be the same. `ids` are all that the failure goes by.
std::vector<Match> rank_matches(const Failure& failure, const std::vector<std::string>& ids,
                                const std::vector<Precedent>& precedents);

// The Python API names that a failure's lines and frames point to, such as "erase" and "print".
std::vector<std::string> calls_named_by(const Failure& failure);

}  // namespace dangle
