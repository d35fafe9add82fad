// A finding in words for a terminal, and the phrases that every report shares.
#include <fmt/format.h>

#include <algorithm>

#include "findings/finding.h"
#include "findings/frames.h"
#include "support/trimmed.h"

namespace dangle {
namespace {

constexpr size_t kFramesBesideALine = 2, kFramesForALine = 4, kFrameWidth = 140;
constexpr size_t kLastLines = 8;

// True without a line of source, or where one line stands for several events.
bool line_says_little(const Sites& sites, const Site& site) {
  size_t elsewhere = 0, here = 0;
  for (const SiteRole& role : kRoles)
    if (const auto& other = sites.*role.site)
      ++(other->file == site.file && other->line == site.line ? here : elsewhere);
  return site.source.empty() || here > 1 || elsewhere == 0;
}

std::string describe_site(const Sites& sites, const SiteRole& role, const Palette& paint) {
  const Site& site = *(sites.*role.site);
  std::vector<std::string> frames;
  if (line_says_little(sites, site))
    frames = telling_frames(site.frames, kFramesForALine);
  else if (role.site != &Sites::allocated && !telling_functions(site.frames).empty())
    frames = telling_frames(site.frames, kFramesBesideALine);  // Bare addresses add nothing here.
  std::string line;
  for (const std::string& part : {place_of(site), code_of(site), moment_of(site),
                                  site.test.empty() ? "" : "(in " + site.test + ")"})
    if (!part.empty()) line += "  " + one_line(part);
  const char* link = "in";
  for (const std::string& frame : frames) {
    line += line.empty() ? "  " : fmt::format("\n{:15}", "");
    line += paint(Style::kFaint, fmt::format("{} {}", link, one_line(frame, kFrameWidth)));
    link = "from";
  }
  if (line.empty()) line = "  outside the package's own code";
  return fmt::format("  {}{}\n", paint(Style::kCyan, fmt::format("{:9}", role.name)), line);
}

// A frame of a native or a Python stack, or a line that heads one.
bool is_of_a_stack(std::string_view line) {
  return line.starts_with('#') || line.starts_with("File \"") || line.starts_with("Stack dump") ||
         line.starts_with("Extension modules:") || line.ends_with("(most recent call first):") ||
         line.find(" 0x0000") != std::string_view::npos;
}

}  // namespace

std::string_view title_of(const Finding& finding) {
  std::string_view title = finding.title;
  const std::string kind = fmt::format("{}: ", name_of(finding.failure.kind));
  if (title.starts_with(kind) && title.size() > kind.size()) title.remove_prefix(kind.size());
  return title;
}

std::string place_of(const Site& site) {
  return site.line > 0 ? fmt::format("{}:{}", site.file, site.line) : site.file;
}

std::string code_of(const Site& site) {
  return site.source.substr(std::min(site.source.find_first_not_of(" \t"), site.source.size()));
}

std::string moment_of(const Site& site) {
  return !site.frames.empty() && site.frames[0].starts_with(kMomentMark) ? site.frames[0] : "";
}

std::string replay_rate(const Finding& finding) {
  if (finding.runs == 0) return "not replayed";
  return fmt::format("failed {} of {} replay{}{}", finding.failures, finding.runs,
                     finding.runs == 1 ? "" : "s", finding.flaky() ? " (flaky)" : "");
}

std::string status_note(const Finding& finding) {
  const bool unusual =
      finding.status == Status::kCannotRun || finding.status == Status::kInBaseline;
  if (finding.status_reason.empty()) return unusual ? std::string(name_of(finding.status)) : "";
  return fmt::format("{}: {}", name_of(finding.status), finding.status_reason);
}

std::vector<std::string> last_words(const Finding& finding) {
  std::vector<std::string> lines;
  if (finding.failure.kind != Kind::kAbort) return lines;
  for (std::string_view log = finding.failure.log; !log.empty() && lines.size() < kLastLines;) {
    const size_t start = log.rfind('\n') + 1;
    const std::string_view line = trimmed(log.substr(start));
    log = log.substr(0, start == 0 ? 0 : start - 1);
    if (!line.empty() && !is_of_a_stack(line)) lines.insert(lines.begin(), one_line(line));
  }
  return lines;
}

std::string describe(const Finding& finding, bool with_script, const Palette& paint) {
  const Style style = finding.verdict == Verdict::kBug ? Style::kRed : Style::kYellow;
  std::string text = fmt::format(
      "{}: {}\n  {}, class {}, origin {}\n  {}, id {}\n", paint(style, name_of(finding.verdict)),
      paint(Style::kBold, one_line(title_of(finding))), name_of(finding.failure.kind),
      name_of(finding.bug_class), name_of(finding.origin), replay_rate(finding),
      one_line(finding.id));
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {}{}\n", label, one_line(value));
  };
  const std::string& detail = finding.failure.detail;
  add("", detail);
  if (const auto said = last_words(finding);
      !said.empty() && (detail.empty() || said.back().find(detail) == std::string::npos))
    add("last printed: ", said.back());
  add("", status_note(finding));
  add("known: ", finding.known);
  add("also in: ", fmt::format("{}", fmt::join(finding.also_in, ", ")));
  add("a plain run: ", finding.plain_run);
  for (const SiteRole& role : kRoles)
    if (finding.failure.sites.*role.site) text += describe_site(finding.failure.sites, role, paint);
  if (!with_script || finding.script.empty()) return text;
  text += '\n';
  for (const char c : harmless(finding.script)) {
    if (text.back() == '\n' && c != '\n') text += "    ";
    text += c;
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace dangle
