// A finding as an issue that is ready to file: report.md.
#include <fmt/format.h>

#include "findings/finding.h"
#include "findings/frames.h"
#include "findings/markdown.h"

namespace dangle {
namespace {

constexpr size_t kMostQuotedFrames = 8;

std::string joined(std::initializer_list<std::string> parts, std::string_view separator) {
  std::vector<std::string> given(parts);
  std::erase(given, "");
  return fmt::format("{}", fmt::join(given, separator));
}

std::string facts_of(const Finding& finding) {
  const Surroundings& where = finding.environment;
  const std::string release = markdown::text(joined({where.distribution, where.version}, " "));
  const std::string detector = markdown::code(finding.detector);
  std::vector<std::string> others;
  others.reserve(finding.also_in.size());
  for (const std::string& name : finding.also_in) others.push_back(markdown::code(name));

  const auto facts = std::to_array<std::pair<const char*, std::string>>({
      {"Failure",
       joined({std::string(name_of(finding.failure.kind)), markdown::text(finding.failure.detail)},
              ": ")},
      {"Class", std::string(name_of(finding.bug_class))},
      {"Origin",
       finding.origin == Origin::kOwn
           ? "own"
           : "inherited (from the binding framework, or a library that it has a copy of)"},
      {"Verdict", finding.verdict == Verdict::kBug
                      ? "bug"
                      : "misuse (it touches what it destroyed, or a private entry point)"},
      {"Also in", fmt::format("{}", fmt::join(others, ", "))},
      {"Package", joined({markdown::code(finding.package), release}, ", from ")},
      {"Python", markdown::text(joined({where.python, where.platform}, " on "))},
      {"A plain run", markdown::text(finding.plain_run)},
      {"Reproduced", joined({replay_rate(finding), detector}, ", detector ")},
      {"Status", markdown::text(status_note(finding))},
      {"Id", joined({markdown::code(finding.id), markdown::text(where.dangle)}, ", by dangle ")},
  });
  std::string list;
  for (const auto& [name, value] : facts)
    if (!value.empty()) list += fmt::format("- **{}:** {}\n", name, value);
  return list;
}

std::string table_of(const Sites& sites) {
  std::string rows;
  for (const SiteRole& role : kRoles) {
    const auto& site = sites.*role.site;
    if (!site || site->file.empty()) continue;
    const std::string place = joined({place_of(*site), site->test}, " in ");
    rows += fmt::format("| {} | {} | {} |\n", role.name,
                        markdown::text(joined({place, moment_of(*site)}, " ")),
                        markdown::code(code_of(*site)));
  }
  return rows.empty() ? "" : "\n| | where | code |\n|---|---|---|\n" + rows;
}

std::string stacks_of(const Sites& sites) {
  std::string stacks;
  for (const SiteRole& role : kRoles) {
    const auto& site = sites.*role.site;
    if (!site) continue;
    const std::vector<std::string> frames = telling_frames(site->frames, kMostQuotedFrames);
    if (!frames.empty()) stacks += fmt::format("{}:\n", role.name);
    for (const std::string& frame : frames) stacks += fmt::format("  {}\n", one_line(frame));
  }
  if (stacks.empty()) return "";
  return "\nThe package's native frames, innermost first:\n\n" + markdown::block("text", stacks);
}

}  // namespace

std::string to_markdown(const Finding& finding) {
  std::string page =
      fmt::format("# {}\n\n{}", markdown::text(title_of(finding)), facts_of(finding));
  if (!finding.script.empty()) page += "\n" + markdown::block("python", finding.script);
  page += table_of(finding.failure.sites);
  if (const std::vector<std::string> said = last_words(finding); !said.empty())
    page += "\nBefore it aborted, it printed:\n\n" +
            markdown::block("text", fmt::format("{}", fmt::join(said, "\n")));
  page += stacks_of(finding.failure.sites);
  if (!finding.script.empty())
    page += fmt::format(
        "\nA plain run can survive a memory error. To run the script under a detector, save it as "
        "repro.py and use {}.\n",
        markdown::code(
            joined({"dangle repro repro.py --python EXE", finding.package}, " --package ")));
  if (!finding.target.empty())
    page += fmt::format("\nTo replay it, run the fuzz target {} on input.bin.\n",
                        markdown::code(finding.target));
  return page;
}

}  // namespace dangle
