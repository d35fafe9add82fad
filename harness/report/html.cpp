// The HTML page as a whole. It loads nothing, and reads well without its script.
#include "report/html.h"

#include "report/formats.h"

namespace dangle {
namespace {

using html::Json;

constexpr std::array kMeanings = {"fail the run",
                                  "outside --fail-on",
                                  "misuse, outside the contract",
                                  "fail on the baseline too",
                                  "in the known-bug file",
                                  "no longer reproduce"};
static_assert(kMeanings.size() == kStandings.size());

Json tiles(const Results& results) {
  Json row = Json::array();
  const auto add = [&](std::string_view style, const std::string& figure, std::string_view name,
                       const std::string& note) {
    row.push_back({{"style", style}, {"figure", figure}, {"name", name}, {"note", note}});
  };
  for (const Standing standing : kStandings) {
    const size_t count = results.count(standing);
    if (count || (standing == Standing::kFailing && results.started()))
      add(count ? name_of(standing) : "", with_commas(count), name_of(standing),
          kMeanings.at(static_cast<size_t>(standing)));
  }
  if (!results.started()) return row;
  const Summary& summary = *results.summary;
  if (summary.steps)
    add("", with_commas(summary.programs), "programs", with_commas(summary.steps) + " steps");
  if (cpu_seconds_of(summary) > 0)
    add("", duration_text(cpu_seconds_of(summary)), "of CPU",
        summary.seconds > 0 ? "in " + duration_text(summary.seconds) : "");
  return row;
}

Json api(const Summary& summary) {
  std::vector<std::string> switched_off;
  switched_off.reserve(summary.switched_off.size());
  for (const auto& [action, missing] : summary.switched_off)
    switched_off.push_back(action + ": " + missing);
  Json lists = Json::array();
  const auto add = [&](const char* title, const std::vector<std::string>& names) {
    if (!names.empty())
      lists.push_back({{"title", title}, {"count", with_commas(names.size())}, {"names", names}});
  };
  add("Not reached", summary.api_not_reached);
  add("Reached", summary.api_reached);
  add("Actions switched off, and what the build lacks", switched_off);
  if (lists.empty()) return nullptr;
  const size_t total = summary.api_reached.size() + summary.api_not_reached.size();
  return {{"reached", with_commas(summary.api_reached.size())},
          {"total", total ? with_commas(total) : ""},
          {"lists", std::move(lists)}};
}

}  // namespace

std::string to_html(const Results& results) {
  const Summary& summary = results.summary.value_or(Summary{});
  const std::string package = results.package();
  return html::render("page", {{"package", package.empty() ? "Results" : package},
                               {"python", summary.python},
                               {"contract", summary.contract},
                               {"headline", results.headline()},
                               {"remarks", results.remarks()},
                               {"tiles", tiles(results)},
                               {"progress", html::charts(summary)},
                               {"findings", html::findings(results)},
                               {"tried", html::grid(summary)},
                               {"api", api(summary)}});
}

}  // namespace dangle
