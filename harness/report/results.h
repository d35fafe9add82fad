// A result folder, read whole and put in the order in which reports show it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "findings/finding.h"
#include "findings/summary.h"

namespace dangle {

// What a finding means for the run, most pressing first.
enum class Standing {
  kFailing,
  kExempt,   // Neither its class nor its origin is among those of --fail-on.
  kAllowed,  // Misuse under the upstream contract.
  kInBaseline,
  kKnown,
  kFixed,
};
inline constexpr std::array kStandings = {Standing::kFailing, Standing::kExempt,
                                          Standing::kAllowed, Standing::kInBaseline,
                                          Standing::kKnown,   Standing::kFixed};

std::string_view name_of(Standing standing);

// Smaller comes first: own lifetime bugs lead, and inherited bugs and class `argument` close.
std::tuple<bool, BugClass, Origin> precedence(const Finding& finding);

// Which findings a report lists. It has no say in which of them fail the run.
struct Filter {
  std::vector<std::string> classes, origins;  // Empty: any.
};

struct Results {
  fs::path folder;
  std::optional<Summary> summary;  // A run that was killed early may have none.
  std::vector<Finding> findings;
  std::vector<Damage> damage;        // What is in the folder, and cannot be read.
  std::vector<std::string> fail_on;  // The summary's, unless the user gave others.
  Filter filter;

  Standing standing(const Finding& finding) const;
  size_t count(Standing standing) const;
  // The standing, or for a failing finding its status, such as "new" or "cannot-run".
  std::string_view label(const Finding& finding) const;
  std::vector<const Finding*> listed() const;  // The findings that the filter lets through.

  std::string package() const;
  bool started() const;          // The run got as far as its first program.
  std::string headline() const;  // "3 findings: 2 failing, 1 known"
  std::string effort() const;    // Programs, steps and CPU time; empty if it never started.
  // Why the findings may not be all that there is to know. A run with any doubt is not clean.
  std::vector<std::string> doubts() const;
  // The doubts, and what else the list of findings does not show: one sentence each.
  std::vector<std::string> remarks() const;

  // By standing, then precedence, verdict and kind, then most hit first.
  void sort();
};

// Changes nothing in the folder. Throws Error unless dangle wrote it.
Results load_results(const fs::path& folder);

// All that the run spent. A folder of release 0.1 has only the time spent fuzzing.
double cpu_seconds_of(const Summary& summary);

std::vector<std::string_view> lines_of(std::string_view text);

// Whether the text holds the site's source at the site's line.
bool has_line(const std::vector<std::string_view>& lines, const Site& site);

// Whether the site is a line of the finding's own script, not of a test or library.
bool in_script(const Site& site, const std::vector<std::string_view>& script);

std::string with_commas(uint64_t number);
std::string duration_text(double seconds);

}  // namespace dangle
