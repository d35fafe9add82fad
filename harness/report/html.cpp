// The HTML page as a whole. It loads nothing, and reads well without its script.
#include "report/html.h"

#include <fmt/core.h>

#include "report/formats.h"
#include "report/markup.h"
#include "support/home.h"

namespace dangle {
namespace {

constexpr std::array kMeanings = {"fail the run", "misuse, outside the contract",
                                  "in the known-bug file", "no longer reproduce"};

std::string tile(std::string_view style, std::string_view figure, std::string_view name,
                 std::string_view note) {
  return fmt::format(R"(<div class="tile {}"><b>{}</b> {}<small>{}</small></div>)", style, figure,
                     name, note);
}

std::string tiles(const Results& results) {
  std::string row;
  for (const Standing standing : kStandings) {
    const size_t count = results.count(standing);
    if (count || standing == Standing::kFailing)
      row += tile(count ? name_of(standing) : "", with_commas(count), name_of(standing),
                  kMeanings.at(static_cast<size_t>(standing)));
  }
  if (const auto& summary = results.summary; summary && summary->steps) {
    row += tile("", with_commas(summary->programs), "programs",
                with_commas(summary->steps) + " steps");
    row += tile("", duration_text(summary->cpu_seconds), "of CPU",
                summary->seconds > 0 ? "in " + duration_text(summary->seconds) : "");
  }
  return R"(<div class="tiles">)" + row + "</div>\n";
}

std::string name_list(std::string_view title, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  std::string items;
  for (const std::string& name : names) items += "<li>" + escape_markup(name) + "</li>";
  return fmt::format(
      "<details class=\"fold\"><summary>{} <span class=\"count\">{}</span></summary>"
      "<ul class=\"names\">{}</ul></details>\n",
      title, with_commas(names.size()), items);
}

std::string api(const Summary& summary) {
  std::vector<std::string> switched_off;
  switched_off.reserve(summary.switched_off.size());
  for (const auto& [action, missing] : summary.switched_off)
    switched_off.push_back(action + ": " + missing);
  const size_t total = summary.api_reached.size() + summary.api_not_reached.size();
  std::string section;
  if (total)
    section = fmt::format("<p>{} of {} entry points were called.</p>\n",
                          with_commas(summary.api_reached.size()), with_commas(total));
  return section + name_list("Not reached", summary.api_not_reached) +
         name_list("Reached", summary.api_reached) +
         name_list("Actions switched off, and what the build lacks", switched_off);
}

}  // namespace

std::string to_html(const Results& results) {
  const Summary& summary = results.summary.value_or(Summary{});
  struct Section {
    const char *id, *title;
    std::string content;
  };
  const std::array sections = {Section{"progress", "Over time", html::charts(summary)},
                               Section{"findings", "Findings", html::findings(results)},
                               Section{"tried", "What was tried", html::grid(summary)},
                               Section{"api", "API", api(summary)}};
  std::string links, body;
  for (const auto& [id, title, content] : sections) {
    if (content.empty()) continue;
    links += fmt::format(R"(<a href="#{}">{}</a>)", id, title);
    body += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
  }
  std::string target = escape_markup(summary.python);
  if (!summary.contract.empty())
    target += (target.empty() ? "" : " · ") + escape_markup(summary.contract) + " contract";
  const std::string package = escape_markup(results.package());
  const fs::path assets = package_folder() / "page";

  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{name} · {headline}</title>
<style>
{style}</style>
</head>
<body>
<nav><b>dangle</b>{links}</nav>
<main>
<header><h1>{name}</h1><p>{target}</p></header>
{tiles}{body}</main>
<script>
{script}</script>
</body>
</html>
)",
                     fmt::arg("name", package.empty() ? "Results" : package),
                     fmt::arg("headline", results.headline()), fmt::arg("links", links),
                     fmt::arg("target", target), fmt::arg("tiles", tiles(results)),
                     fmt::arg("body", body), fmt::arg("style", read_file(assets / "page.css")),
                     fmt::arg("script", read_file(assets / "page.js")));
}

}  // namespace dangle
