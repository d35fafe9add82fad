#include "report/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "findings/fail_on.h"
#include "support/error.h"
#include "support/trimmed.h"

namespace dangle {
namespace {

std::string counted(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

}  // namespace

std::string_view name_of(Standing standing) {
  constexpr std::array kNames = {"failing", "exempt", "allowed", "in-baseline", "known", "fixed"};
  return kNames.at(static_cast<size_t>(standing));
}

std::tuple<bool, BugClass, Origin> precedence(const Finding& finding) {
  const bool minor =
      finding.origin == Origin::kInherited || finding.bug_class == BugClass::kArgument;
  return {minor, finding.bug_class, finding.origin};
}

Standing Results::standing(const Finding& finding) const {
  if (finding.status == Status::kFixed) return Standing::kFixed;
  if (!finding.known.empty()) return Standing::kKnown;
  if (finding.status == Status::kInBaseline) return Standing::kInBaseline;
  const bool lenient = summary && summary->contract == "upstream";
  if (lenient && finding.verdict == Verdict::kMisuse) return Standing::kAllowed;
  return fails_on(fail_on, finding) ? Standing::kFailing : Standing::kExempt;
}

size_t Results::count(Standing wanted) const {
  return std::ranges::count_if(findings,
                               [&](const Finding& finding) { return standing(finding) == wanted; });
}

std::string_view Results::label(const Finding& finding) const {
  const Standing its = standing(finding);
  return its == Standing::kFailing ? name_of(finding.status) : name_of(its);
}

std::vector<const Finding*> Results::listed() const {
  const auto admits = [](const std::vector<std::string>& names, std::string_view name) {
    return names.empty() || std::ranges::count(names, name) > 0;
  };
  std::vector<const Finding*> kept;
  for (const Finding& finding : findings)
    if (admits(filter.classes, name_of(finding.bug_class)) &&
        admits(filter.origins, name_of(finding.origin)))
      kept.push_back(&finding);
  return kept;
}

bool Results::started() const { return summary && summary->programs > 0; }

std::string Results::package() const {
  if (summary && !summary->package.empty()) return summary->package;
  return findings.empty() ? "" : findings.front().package;
}

std::string Results::headline() const {
  if (findings.empty()) return doubts().empty() ? "No findings" : "No result";
  std::string text = counted(findings.size(), "finding");
  const char* before = ": ";
  for (const Standing each : kStandings)
    if (const size_t number = count(each))
      text +=
          fmt::format("{}{} {}", std::exchange(before, ", "), with_commas(number), name_of(each));
  return text;
}

std::string Results::effort() const {
  if (!started()) return "";
  std::string text = summary->steps == 0 ? counted(summary->programs, "run")
                                         : counted(summary->programs, "program") + ", " +
                                               counted(summary->steps, "step");
  if (const double seconds = cpu_seconds_of(*summary); seconds > 0)
    text += fmt::format(", {} of CPU time", duration_text(seconds));
  return text;
}

std::vector<std::string> Results::doubts() const {
  std::vector<std::string> sentences;
  const bool summary_is_damaged = std::ranges::any_of(
      damage, [&](const Damage& each) { return each.path == folder / "summary.json"; });
  if (!started() && !summary_is_damaged)
    sentences.emplace_back(
        "The folder records no run that started, so it shows nothing to be clean.");
  if (summary)
    for (const std::string& each : summary->unchecked) sentences.push_back(one_line(each));
  for (const Damage& each : damage)
    sentences.push_back(fmt::format("Left out as damaged: {}.", each.reason));
  return sentences;
}

std::vector<std::string> Results::remarks() const {
  std::vector<std::string> sentences = doubts();
  for (const fs::path& kept : set_aside_in(folder))
    sentences.push_back(fmt::format("Set aside as damaged: {}.", one_line(kept.string())));
  if (!fail_on.empty())
    sentences.push_back(one_line(
        fmt::format("Only these classes and origins fail the run: {}.", fmt::join(fail_on, ", "))));
  if (const size_t hidden = findings.size() - listed().size())
    sentences.push_back(fmt::format("The filter hides {}.", counted(hidden, "finding")));
  return sentences;
}

void Results::sort() {
  std::ranges::sort(findings, {}, [&](const Finding& finding) {
    return std::tuple(standing(finding), precedence(finding), finding.verdict, finding.failure.kind,
                      ~finding.hits, std::string_view(finding.id));
  });
}

Results load_results(const fs::path& folder) {
  if (!fs::is_directory(folder))
    throw Error(fmt::format("{} is not a folder; give the --out folder of a run", folder.string()));
  if (!fs::exists(folder / "summary.json") && !fs::exists(folder / "findings"))
    throw Error(fmt::format("{} has no summary.json or findings/; give the --out folder of a run",
                            folder.string()));
  Results results{.folder = folder};
  results.summary = read_summary(folder, results.damage);
  results.findings = read_findings(folder, results.damage);
  if (results.summary) results.fail_on = results.summary->fail_on;
  results.sort();
  return results;
}

double cpu_seconds_of(const Summary& summary) {
  return std::max(summary.total_cpu_seconds, summary.cpu_seconds);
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

bool has_line(const std::vector<std::string_view>& lines, const Site& site) {
  return site.line >= 1 && static_cast<size_t>(site.line) <= lines.size() && !site.source.empty() &&
         trimmed(site.source) == trimmed(lines[site.line - 1]);
}

bool in_script(const Site& site, const std::vector<std::string_view>& script) {
  if (site.line < 1 || static_cast<size_t>(site.line) > script.size()) return false;
  // A script is replayed under other names than the one it is stored by.
  return fs::path(site.file).filename() == "repro.py" || has_line(script, site);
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
