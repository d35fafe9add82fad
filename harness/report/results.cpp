#include "report/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace dangle {
namespace {

std::string_view trimmed(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(" \t\r\n") + 1 - start);
}

}  // namespace

std::string_view name_of(Standing standing) {
  constexpr std::array kNames = {"failing", "allowed", "known", "fixed"};
  return kNames.at(static_cast<size_t>(standing));
}

Standing Results::standing(const Finding& finding) const {
  if (finding.status == Status::kFixed) return Standing::kFixed;
  if (!finding.known.empty()) return Standing::kKnown;
  const bool lenient = summary && summary->contract == "upstream";
  return lenient && finding.verdict == Verdict::kMisuse ? Standing::kAllowed : Standing::kFailing;
}

size_t Results::count(Standing wanted) const {
  return std::ranges::count_if(findings,
                               [&](const Finding& finding) { return standing(finding) == wanted; });
}

std::string_view Results::label(const Finding& finding) const {
  const Standing its = standing(finding);
  return its == Standing::kFailing ? name_of(finding.status) : name_of(its);
}

std::string Results::package() const {
  if (summary && !summary->package.empty()) return summary->package;
  return findings.empty() ? "" : findings.front().package;
}

std::string Results::headline() const {
  if (findings.empty()) return "No findings";
  std::string text =
      fmt::format("{} finding{}", with_commas(findings.size()), findings.size() == 1 ? "" : "s");
  const char* before = ": ";
  for (const Standing each : kStandings)
    if (const size_t number = count(each))
      text +=
          fmt::format("{}{} {}", std::exchange(before, ", "), with_commas(number), name_of(each));
  return text;
}

std::string Results::effort() const {
  if (!summary || summary->steps == 0) return "";
  return fmt::format("{} programs, {} steps, {} of CPU time", with_commas(summary->programs),
                     with_commas(summary->steps), duration_text(summary->cpu_seconds));
}

void Results::sort() {
  std::ranges::sort(findings, {}, [&](const Finding& finding) {
    return std::tuple(standing(finding), finding.verdict, finding.failure.kind, ~finding.hits,
                      std::string_view(finding.id));
  });
}

Results load_results(const fs::path& folder) {
  if (!fs::is_directory(folder))
    throw Error(fmt::format("{} is not a folder; give the --out folder of a run", folder.string()));
  Results results{folder, load_summary(folder), load_findings(folder)};
  if (!results.summary && !fs::exists(folder / "findings"))
    throw Error(fmt::format("{} has no summary.json or findings/; give the --out folder of a run",
                            folder.string()));
  results.sort();
  return results;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

bool in_script(const Site& site, const std::vector<std::string_view>& script) {
  if (site.line < 1 || static_cast<size_t>(site.line) > script.size()) return false;
  // A script is replayed under other names than the one it is stored by.
  return fs::path(site.file).filename() == "repro.py" ||
         (!site.source.empty() && trimmed(site.source) == trimmed(script[site.line - 1]));
}

std::string with_commas(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.3g} s", seconds);
  if (seconds < 100 * 60) return fmt::format("{:.3g} min", seconds / 60);
  if (seconds < 100 * 3600) return fmt::format("{:.3g} h", seconds / 3600);
  return fmt::format("{:.3g} days", seconds / 86400);
}

}  // namespace dangle
