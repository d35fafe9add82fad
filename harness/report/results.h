// A result folder, read whole and put in the order in which reports show it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "findings/finding.h"
#include "findings/summary.h"

namespace dangle {

// What a finding means for the run, most pressing first.
enum class Standing {
  kFailing,
  kAllowed,  // Misuse under the upstream contract.
  kKnown,
  kFixed,
};
inline constexpr std::array kStandings = {Standing::kFailing, Standing::kAllowed, Standing::kKnown,
                                          Standing::kFixed};

std::string_view name_of(Standing standing);

struct Results {
  fs::path folder;
  std::optional<Summary> summary;  // A run that was killed early may have none.
  std::vector<Finding> findings;

  Standing standing(const Finding& finding) const;
  size_t count(Standing standing) const;
  // The standing, or for a failing finding its history: "new", "still-failing" or "back-again".
  std::string_view label(const Finding& finding) const;
  std::string package() const;
  std::string headline() const;  // "3 findings: 2 failing, 1 known"
  std::string effort() const;    // Programs, steps and CPU time; empty unless it was fuzzing.

  // By standing, verdict and kind, then most hit first.
  void sort();
};

// Throws Error unless dangle wrote the folder.
Results load_results(const fs::path& folder);

std::vector<std::string_view> lines_of(std::string_view text);

// Whether the site is a line of the finding's own script, not of a test or library.
bool in_script(const Site& site, const std::vector<std::string_view>& script);

std::string with_commas(uint64_t number);
std::string duration_text(double seconds);

}  // namespace dangle
