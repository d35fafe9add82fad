// A finding in words: for a terminal and for an issue.
#include <fmt/core.h>

#include "findings/finding.h"
#include "findings/markdown.h"

namespace dangle {
namespace {

constexpr size_t kMaxFrames = 24;

std::string place_of(const Site& site) {
  return site.line > 0 ? fmt::format("{}:{}", site.file, site.line) : site.file;
}

std::string_view code_of(const Site& site) {
  if (site.source.empty() && !site.frames.empty()) return site.frames.front();
  const size_t start = site.source.find_first_not_of(" \t");
  return start == std::string::npos ? "" : std::string_view(site.source).substr(start);
}

std::string stacks_of(const Sites& sites) {
  std::string stacks;
  for (const SiteRole& role : kRoles) {
    const auto& site = sites.*role.site;
    if (!site || site->frames.empty()) continue;
    stacks += fmt::format("{}:\n", role.name);
    for (size_t index = 0; index < site->frames.size() && index < kMaxFrames; ++index)
      stacks += fmt::format("  #{} {}\n", index, one_line(site->frames[index]));
  }
  return stacks;
}

std::string table_of(const Sites& sites) {
  std::string rows;
  for (const SiteRole& role : kRoles) {
    const auto& site = sites.*role.site;
    if (!site) continue;
    rows += fmt::format("| {} | {}{} | {} |\n", role.name, markdown::text(place_of(*site)),
                        site->test.empty() ? "" : " in " + markdown::text(site->test),
                        markdown::code(code_of(*site)));
  }
  return rows.empty() ? "" : "\n| | where | code |\n|---|---|---|\n" + rows;
}

}  // namespace

std::string replay_rate(const Finding& finding) {
  if (finding.runs == 0) return "not replayed";
  return fmt::format("failed {} of {} replay{}{}", finding.failures, finding.runs,
                     finding.runs == 1 ? "" : "s", finding.flaky() ? " (flaky)" : "");
}

std::string describe(const Finding& finding, bool with_script, const Palette& paint) {
  const Style style = finding.verdict == Verdict::kBug ? Style::kRed : Style::kYellow;
  std::string text =
      fmt::format("{}: {}\n  {}, {}, id {}\n", paint(style, name_of(finding.verdict)),
                  paint(Style::kBold, one_line(finding.title)), name_of(finding.failure.kind),
                  replay_rate(finding), one_line(finding.id));
  if (!finding.failure.detail.empty()) text += "  " + one_line(finding.failure.detail) + "\n";
  if (!finding.known.empty()) text += "  known: " + one_line(finding.known) + "\n";
  for (const SiteRole& role : kRoles) {
    const auto& site = finding.failure.sites.*role.site;
    if (!site) continue;
    text += "  " + paint(Style::kCyan, fmt::format("{:9}", role.name));
    for (const std::string& part : {place_of(*site), std::string(code_of(*site)),
                                    site->test.empty() ? "" : "(in " + site->test + ")"})
      if (!part.empty()) text += "  " + one_line(part);
    text += '\n';
  }
  if (!with_script || finding.script.empty()) return text;
  text += '\n';
  for (const char c : harmless(finding.script)) {
    if (text.back() == '\n' && c != '\n') text += "    ";
    text += c;
  }
  return text.ends_with('\n') ? text : text + '\n';
}

std::string to_markdown(const Finding& finding) {
  std::string page = fmt::format("# {}\n\n", markdown::text(finding.title));
  page += fmt::format(
      "- **Failure:** {}{}\n", name_of(finding.failure.kind),
      finding.failure.detail.empty() ? "" : " (" + markdown::text(finding.failure.detail) + ")");
  page += finding.verdict == Verdict::kBug
              ? "- **Verdict:** bug\n"
              : "- **Verdict:** misuse (it touches what it destroyed, or a private entry point)\n";
  if (!finding.package.empty()) page += "- **Package:** " + markdown::code(finding.package) + "\n";
  page += "- **Reproduced:** " + replay_rate(finding);
  if (!finding.detector.empty()) page += ", detector " + markdown::code(finding.detector);
  page += "\n- **Id:** " + markdown::code(finding.id) + "\n";

  if (!finding.script.empty()) page += "\n" + markdown::block("python", finding.script);
  page += table_of(finding.failure.sites);
  if (!finding.script.empty())
    page +=
        "\nA plain run can survive a memory error. To run the script under a detector, save it as "
        "repro.py and use `dangle repro repro.py --python EXE --package NAME`.\n";
  if (!finding.target.empty())
    page += fmt::format("\nTo replay it, run the fuzz target {} on input.bin.\n",
                        markdown::code(finding.target));
  if (const std::string stacks = stacks_of(finding.failure.sites); !stacks.empty())
    page += "\n<details><summary>Native stacks</summary>\n\n" + markdown::block("text", stacks) +
            "\n</details>\n";
  return page;
}

}  // namespace dangle
