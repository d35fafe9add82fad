// The page's grid of handle kind by manner of death by use.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/html.h"
#include "report/markup.h"

namespace dangle::html {
namespace {

using Uses = std::map<std::string, uint64_t>;
using Deaths = std::map<std::string, Uses>;

const char* shade(uint64_t tries) {
  return tries == 0 ? "untried" : tries < 10 ? "few" : tries < 1000 ? "some" : "many";
}

std::vector<std::string> alive_first(const std::set<std::string>& deaths) {
  std::vector<std::string> ordered(deaths.begin(), deaths.end());
  if (const auto alive = std::ranges::find(ordered, "alive"); alive != ordered.end())
    std::rotate(ordered.begin(), alive, alive + 1);
  return ordered;
}

std::string table(const char* corner, const std::vector<std::string>& columns,
                  const std::string& rows) {
  std::string head;
  for (const std::string& column : columns) head += "<th>" + escape_markup(column) + "</th>";
  return fmt::format(
      "<div class=\"wide\"><table class=\"by-{0}\"><thead><tr><th>{0}</th>{1}</tr></thead>\n"
      "<tbody>{2}</tbody></table></div>",
      corner, head, rows);
}

size_t tried_in(const Uses& uses) {
  return std::ranges::count_if(uses, [](const auto& use) { return use.second > 0; });
}

// One square for each use.
std::string overview_cell(const Uses& uses) {
  std::string squares;
  for (const auto& [use, tries] : uses)
    squares += fmt::format(R"(<i class="{}" title="{}: {}"></i>)", shade(tries), escape_markup(use),
                           tries ? with_commas(tries) : "not tried");
  return fmt::format("<td><div>{}</div><small>{} of {}</small></td>", squares, tried_in(uses),
                     uses.size());
}

std::string counts_for(size_t number, const std::string& handle, const Deaths& deaths) {
  std::set<std::string> death_names, use_names;
  size_t tried = 0, possible = 0;
  for (const auto& [death, uses] : deaths) {
    death_names.insert(death);
    for (const auto& use : uses) use_names.insert(use.first);
    tried += tried_in(uses);
    possible += uses.size();
  }
  const std::vector<std::string> columns = alive_first(death_names);
  std::string rows;
  for (const std::string& use : use_names) {
    rows += "<tr><th>" + escape_markup(use) + "</th>";
    for (const std::string& death : columns) {
      const Uses& uses = deaths.at(death);
      const auto cell = uses.find(use);
      rows += cell == uses.end()
                  ? "<td></td>"
                  : fmt::format(R"(<td class="{}">{}</td>)", shade(cell->second),
                                cell->second ? with_commas(cell->second) : "not tried");
    }
    rows += "</tr>\n";
  }
  return fmt::format(
      "<details class=\"fold\" id=\"handle-{}\"><summary>{} <span class=\"count\">{} of {} tried"
      "</span></summary>{}</details>\n",
      number, escape_markup(handle), tried, possible, table("use", columns, rows));
}

}  // namespace

std::string grid(const Summary& summary) {
  if (summary.grid.empty()) return "";
  std::map<std::string, Deaths> handles;
  std::set<std::string> death_names;
  size_t tried = 0;
  for (const auto& [cell, tries] : summary.grid) {
    const auto& [handle, death, use] = cell;
    handles[handle][death][use] = tries;
    death_names.insert(death);
    tried += tries > 0;
  }
  const std::vector<std::string> columns = alive_first(death_names);
  std::string rows, folds;
  size_t number = 0;
  for (const auto& [handle, deaths] : handles) {
    rows +=
        fmt::format(R"(<tr><th><a href="#handle-{}">{}</a></th>)", ++number, escape_markup(handle));
    for (const std::string& death : columns)
      rows += deaths.contains(death) ? overview_cell(deaths.at(death)) : "<td></td>";
    rows += "</tr>\n";
    folds += counts_for(number, handle, deaths);
  }
  return fmt::format(
      "<p>{} of {} combinations were tried. A row is a kind of handle, a column is how its object "
      "died, and a square is one use. An empty cell cannot occur.</p>\n"
      R"(<p class="legend"><i class="untried"></i>not tried <i class="few"></i>1 to 9 times )"
      R"(<i class="some"></i>10 to 999 <i class="many"></i>1,000 or more</p>)"
      "\n{}\n<h3>Counts by use</h3>\n{}",
      with_commas(tried), with_commas(summary.grid.size()), table("handle", columns, rows), folds);
}

}  // namespace dangle::html
