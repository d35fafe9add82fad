// The page's findings: grouped by verdict and kind, each with its marked script and its stacks.
#include <fmt/core.h>

#include <map>
#include <set>

#include "report/html.h"
#include "report/markup.h"

namespace dangle::html {
namespace {

constexpr size_t kMaxScriptLines = 300;  // Past this, only the marked lines are shown.
constexpr size_t kMaxFrames = 32;
constexpr size_t kMaxLogBytes = 4 << 10;

std::string tag(std::string_view style, std::string_view text) {
  return fmt::format(R"(<span class="tag {}">{}</span>)", style, text);
}

std::string marked_script(const Finding& finding) {
  const std::vector<std::string_view> lines = lines_of(finding.script);
  if (lines.empty()) return "";
  std::map<size_t, std::vector<const char*>> marks;
  for (const SiteRole& role : kRoles)
    if (const auto& site = finding.failure.sites.*role.site; site && in_script(*site, lines))
      marks[site->line].push_back(role.name);

  // Numbers and marks are attributes, so that copying the script gives the script alone.
  std::string listing;
  size_t left_out = 0;
  for (size_t number = 1; number <= lines.size(); ++number) {
    std::string attributes;
    if (const auto marked = marks.find(number); marked != marks.end()) {
      std::string roles;
      for (const char* role : marked->second)
        roles += (roles.empty() ? "" : ", ") + std::string(role);
      attributes = fmt::format(R"( class="{}" data-mark="{}")", marked->second.back(), roles);
    } else if (number > kMaxScriptLines) {
      ++left_out;
      continue;
    }
    listing += fmt::format("<span data-line=\"{}\"{}>{}\n</span>", number, attributes,
                           escape_markup(lines[number - 1]));
  }
  listing = R"(<pre class="script"><code>)" + listing + "</code></pre>";
  if (left_out)
    listing += fmt::format("<p>{} more lines are in repro.py.</p>", with_commas(left_out));
  return listing;
}

std::string site_block(const char* role, const Site& site) {
  std::string place = site.line > 0 ? fmt::format("{}:{}", site.file, site.line) : site.file;
  if (!site.test.empty()) place += " in " + site.test;
  std::string frames;
  for (size_t index = 0; index < site.frames.size() && index < kMaxFrames; ++index)
    frames += fmt::format("#{:<2} {}\n", index, escape_markup(one_line(site.frames[index])));
  if (site.frames.size() > kMaxFrames)
    frames += fmt::format("{} more frames are in finding.json\n", site.frames.size() - kMaxFrames);
  return fmt::format(R"(<div class="site {}"><p>{} <span>{}</span></p><code>{}</code>{}</div>)",
                     role, tag(role, role), escape_markup(place), escape_markup(site.source),
                     frames.empty() ? "" : "<pre>" + frames + "</pre>");
}

std::string log_block(std::string_view log) {
  if (log.empty()) return "";
  const bool cut = log.size() > kMaxLogBytes;
  if (cut) log.remove_prefix(log.size() - kMaxLogBytes);
  while (cut && !log.empty() && (log[0] & 0xc0) == 0x80) log.remove_prefix(1);
  return fmt::format(R"(<details class="log"><summary>{}</summary><pre>{}</pre></details>)",
                     cut ? "End of log.txt" : "Log", escape_markup(log));
}

std::string facts(const Finding& finding) {
  const std::array<std::pair<const char*, std::string>, 7> rows = {{
      {"id", finding.id},
      {"cause", finding.cause},
      {"seen", finding.failure.detail},
      {"script", replay_rate(finding)},
      {"detector", finding.detector},
      {"fuzz target", finding.target},
      {"known", finding.known},
  }};
  std::string list;
  for (const auto& [name, value] : rows)
    if (!value.empty()) list += fmt::format("<dt>{}</dt><dd>{}</dd>\n", name, escape_markup(value));
  return "<dl>" + list + "</dl>";
}

std::string card(const Results& results, const Finding& finding) {
  std::string sites;
  for (const SiteRole& role : kRoles)
    if (const auto& site = finding.failure.sites.*role.site) sites += site_block(role.name, *site);
  const std::string_view standing = name_of(results.standing(finding));
  return fmt::format(
      R"(<details class="finding" id="finding-{}" data-verdict="{}" data-kind="{}" data-status="{}">)"
      R"(<summary>{} <span class="title">{}</span> {} <span class="count">{} hit{}</span></summary>)"
      "\n<div>{}{}{}{}</div></details>\n",
      escape_markup(finding.id), name_of(finding.verdict), name_of(finding.failure.kind), standing,
      tag(standing, results.label(finding)), escape_markup(one_line(finding.title)),
      finding.flaky() ? tag("flaky", "flaky") : "", with_commas(finding.hits),
      finding.hits == 1 ? "" : "s", facts(finding), marked_script(finding), sites,
      log_block(finding.failure.log));
}

template <typename Enum>
std::string choice(const char* name, const std::set<Enum>& values) {
  std::string options;
  for (const Enum value : values) options += fmt::format("<option>{}</option>", name_of(value));
  return fmt::format(
      R"(<select name="{0}" aria-label="{0}"><option value="">any {0}</option>{1}</select>)", name,
      options);
}

}  // namespace

std::string findings(const Results& results) {
  if (results.findings.empty()) return "<p>No findings.</p>\n";
  std::map<std::pair<Verdict, Kind>, std::vector<const Finding*>> groups;
  std::set<Standing> standings;
  std::set<Verdict> verdicts;
  std::set<Kind> kinds;
  for (const Finding& finding : results.findings) {
    groups[{finding.verdict, finding.failure.kind}].push_back(&finding);
    standings.insert(results.standing(finding));
    verdicts.insert(finding.verdict);
    kinds.insert(finding.failure.kind);
  }
  std::string section = fmt::format(
      R"(<form id="filter" hidden><input type="search" name="words" aria-label="filter" )"
      R"(placeholder="Filter by title, id, script or frame">{}{}{}<output></output></form>)"
      "\n",
      choice("verdict", verdicts), choice("kind", kinds), choice("status", standings));
  for (const auto& [key, members] : groups) {
    section += fmt::format(
        "<details class=\"group\" open><summary>{} · {} <span "
        "class=\"count\">{}</span></summary>\n",
        name_of(key.first), name_of(key.second), with_commas(members.size()));
    for (const Finding* finding : members) section += card(results, *finding);
    section += "</details>\n";
  }
  return section;
}

}  // namespace dangle::html
