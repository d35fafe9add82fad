// The page's findings: grouped by class and origin, each with its marked script and its stacks.
#include <fmt/format.h>

#include <map>
#include <set>

#include "findings/frames.h"
#include "report/html.h"

namespace dangle::html {
namespace {

constexpr size_t kMaxScriptLines = 300;  // Past this, only the marked lines are shown.
constexpr size_t kTellingFrames = 6, kMaxFrames = 32;
constexpr size_t kMaxLogBytes = 4 << 10;

Json marked_script(const Finding& finding) {
  const std::vector<std::string_view> lines = lines_of(finding.script);
  if (lines.empty()) return nullptr;
  std::map<size_t, std::vector<std::string_view>> marks;
  for (const SiteRole& role : kRoles)
    if (const auto& site = finding.failure.sites.*role.site; site && in_script(*site, lines))
      marks[site->line].emplace_back(role.name);

  Json shown = Json::array();
  for (size_t number = 1; number <= lines.size(); ++number) {
    const auto marked = marks.find(number);
    if (marked == marks.end() && number > kMaxScriptLines) continue;
    Json line{{"number", number}, {"text", fmt::format("{}\n", lines[number - 1])}};
    if (marked != marks.end())
      line["mark"] = {{"style", marked->second.back()},
                      {"roles", fmt::format("{}", fmt::join(marked->second, ", "))}};
    shown.push_back(std::move(line));
  }
  const size_t left_out = lines.size() - shown.size();
  return {{"lines", std::move(shown)}, {"left_out", left_out ? with_commas(left_out) : ""}};
}

Json site_of(const char* role, const Site& site) {
  std::string telling, all;
  for (const std::string& frame : telling_frames(site.frames, kTellingFrames))
    telling += one_line(frame) + '\n';
  for (size_t index = 0; index < site.frames.size() && index < kMaxFrames; ++index)
    all += fmt::format("#{:<2} {}\n", index, one_line(site.frames[index]));
  if (site.frames.size() > kMaxFrames)
    all += fmt::format("{} more frames are in finding.json\n", site.frames.size() - kMaxFrames);
  return {{"role", role},          {"place", place_of(site)},   {"test", site.test},
          {"source", site.source}, {"moment", moment_of(site)}, {"telling", telling},
          {"stack", all}};
}

Json log_of(std::string_view log) {
  if (log.empty()) return nullptr;
  const bool cut = log.size() > kMaxLogBytes;
  log = tail_of(log, kMaxLogBytes);
  while (cut && !log.empty() && (log[0] & 0xc0) == 0x80) log.remove_prefix(1);
  return {{"cut", cut}, {"text", log}};
}

Json facts(const Finding& finding) {
  const Surroundings& where = finding.environment;
  const auto rows = std::to_array<std::pair<const char*, std::string>>({
      {"id", finding.id},
      {"earlier ids", fmt::format("{}", fmt::join(finding.aliases, ", "))},
      {"status", status_note(finding)},
      {"verdict", std::string(name_of(finding.verdict))},
      {"cause", finding.cause},
      {"also in", fmt::format("{}", fmt::join(finding.also_in, ", "))},
      {"seen", finding.failure.detail},
      {"script", replay_rate(finding)},
      {"a plain run", finding.plain_run},
      {"detector", finding.detector},
      {"fuzz target", finding.target},
      {"release", where.version.empty() ? "" : where.distribution + " " + where.version},
      {"Python", where.python},
      {"platform", where.platform},
      {"known", finding.known},
  });
  Json list = Json::array();
  for (const auto& [name, value] : rows)
    if (!value.empty()) list.push_back({{"name", name}, {"value", value}});
  return list;
}

Json card(const Results& results, const Finding& finding) {
  Json sites = Json::array();
  for (const SiteRole& role : kRoles)
    if (const auto& site = finding.failure.sites.*role.site)
      sites.push_back(site_of(role.name, *site));
  return {{"id", finding.id},
          {"verdict", name_of(finding.verdict)},
          {"kind", name_of(finding.failure.kind)},
          {"standing", name_of(results.standing(finding))},
          {"label", results.label(finding)},
          {"title", one_line(title_of(finding))},
          {"flaky", finding.flaky()},
          {"hits", with_commas(finding.hits) + (finding.hits == 1 ? " hit" : " hits")},
          {"facts", facts(finding)},
          {"script", marked_script(finding)},
          {"sites", std::move(sites)},
          {"log", log_of(finding.failure.log)}};
}

// A menu of the filter, with the values that occur.
template <typename Property>
Json choice(const char* name, const std::vector<const Finding*>& findings, Property property) {
  std::set<decltype(property(*findings.front()))> values;
  for (const Finding* finding : findings) values.insert(property(*finding));
  Json options = Json::array();
  for (const auto value : values) options.push_back(name_of(value));
  return {{"name", name}, {"options", std::move(options)}};
}

}  // namespace

Json findings(const Results& results) {
  const std::vector<const Finding*> listed = results.listed();
  if (listed.empty()) return nullptr;
  std::map<decltype(precedence(*listed.front())), Json> cards;
  for (const Finding* finding : listed)
    cards[precedence(*finding)].push_back(card(results, *finding));
  Json groups = Json::array();
  for (auto& [key, members] : cards)
    groups.push_back({{"class", name_of(std::get<BugClass>(key))},
                      {"origin", name_of(std::get<Origin>(key))},
                      {"count", with_commas(members.size())},
                      {"cards", std::move(members)}});
  return {{"groups", std::move(groups)},
          {"choices",
           {choice("class", listed, [](const Finding& it) { return it.bug_class; }),
            choice("origin", listed, [](const Finding& it) { return it.origin; }),
            choice("verdict", listed, [](const Finding& it) { return it.verdict; }),
            choice("kind", listed, [](const Finding& it) { return it.failure.kind; }),
            choice("status", listed, [&](const Finding& it) { return results.standing(it); })}}};
}

}  // namespace dangle::html
