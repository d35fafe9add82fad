// The findings as a table for a terminal.
#include <fmt/core.h>

#include <algorithm>

#include "report/formats.h"

namespace dangle {
namespace {

constexpr size_t kColumns = 8;  // Before the title, which takes what is left.
constexpr size_t kHitsColumn = 5;
constexpr size_t kShortestTitle = 12;
constexpr std::array kStyles = {Style::kRed,   Style::kYellow, Style::kYellow,
                                Style::kFaint, Style::kFaint,  Style::kGreen};
static_assert(kStyles.size() == kStandings.size());

struct Row {
  std::array<std::string, kColumns> cells;
  std::string title;
  Style style;
};

Row row_for(const Results& results, const Finding& finding) {
  const std::string replays =
      finding.runs == 0
          ? "-"
          : fmt::format("{}/{}{}", finding.failures, finding.runs, finding.flaky() ? " flaky" : "");
  return {{std::string(results.label(finding)), std::string(name_of(finding.verdict)),
           std::string(name_of(finding.failure.kind)), std::string(name_of(finding.bug_class)),
           std::string(name_of(finding.origin)), with_commas(finding.hits), replays, finding.id},
          std::string(title_of(finding)),
          kStyles.at(static_cast<size_t>(results.standing(finding)))};
}

}  // namespace

std::string to_table(const Results& results, const Palette& paint, size_t columns) {
  std::string table;
  const std::vector<const Finding*> listed = results.listed();
  if (!listed.empty()) {
    std::vector<Row> rows = {
        {{"status", "verdict", "kind", "class", "origin", "hits", "replays", "id"},
         "title",
         Style::kBold}};
    for (const Finding* finding : listed) rows.push_back(row_for(results, *finding));
    std::array<size_t, kColumns> widths{};
    size_t used = 0;
    for (size_t column = 0; column < kColumns; ++column) {
      for (const Row& row : rows)
        widths[column] = std::max(widths[column], row.cells[column].size());
      used += widths[column] + 2;
    }
    for (const Row& row : rows) {
      std::string line;
      for (size_t column = 0; column < kColumns; ++column) {
        const std::string cell = column == kHitsColumn
                                     ? fmt::format("{:>{}}  ", row.cells[column], widths[column])
                                     : fmt::format("{:<{}}  ", row.cells[column], widths[column]);
        line += column == 0 || &row == &rows.front() ? paint(row.style, cell) : cell;
      }
      // An id spells its cause, so a narrow terminal does without the title.
      if (columns == 0)
        line += one_line(row.title);
      else if (columns >= used + kShortestTitle)
        line += one_line(row.title, columns - used);
      table += line.erase(line.find_last_not_of(' ') + 1) + '\n';
    }
    table += '\n';
    for (const Finding* finding : listed)
      if (!finding->status_reason.empty())
        table += fmt::format("{} is {}\n", finding->id, one_line(status_note(*finding)));
  }
  table += paint(Style::kBold, results.headline()) + '\n';
  if (const std::string effort = results.effort(); !effort.empty()) table += effort + '\n';
  for (const std::string& remark : results.remarks()) table += remark + '\n';
  return table;
}

}  // namespace dangle
