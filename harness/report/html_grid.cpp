// The page's grid of handle kind by manner of death by use.
#include <algorithm>
#include <map>
#include <set>

#include "report/html.h"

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

size_t tried_in(const Uses& uses) {
  return std::ranges::count_if(uses, [](const auto& use) { return use.second > 0; });
}

Json count_of(const std::string& use, uint64_t tries) {
  return {
      {"use", use}, {"shade", shade(tries)}, {"tries", tries ? with_commas(tries) : "not tried"}};
}

// One square for each use.
Json overview_cell(const Uses& uses) {
  Json squares = Json::array();
  for (const auto& [use, tries] : uses) squares.push_back(count_of(use, tries));
  return {{"squares", std::move(squares)}, {"done", tried_in(uses)}, {"possible", uses.size()}};
}

Json counts_for(const Deaths& deaths) {
  std::set<std::string> death_names, use_names;
  size_t tried = 0, possible = 0;
  for (const auto& [death, uses] : deaths) {
    death_names.insert(death);
    for (const auto& use : uses) use_names.insert(use.first);
    tried += tried_in(uses);
    possible += uses.size();
  }
  const std::vector<std::string> columns = alive_first(death_names);
  Json rows = Json::array();
  for (const std::string& use : use_names) {
    Json counts = Json::array();
    for (const std::string& death : columns) {
      const Uses& uses = deaths.at(death);
      counts.push_back(uses.contains(use) ? count_of(use, uses.at(use)) : Json::object());
    }
    rows.push_back({{"name", use}, {"counts", std::move(counts)}});
  }
  return {{"done", tried}, {"possible", possible}, {"deaths", columns}, {"uses", std::move(rows)}};
}

}  // namespace

Json grid(const Summary& summary) {
  if (summary.grid.empty()) return nullptr;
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
  Json rows = Json::array();
  for (const auto& [handle, deaths] : handles) {
    Json row = counts_for(deaths);
    row["name"] = handle;
    row["number"] = rows.size() + 1;
    for (const std::string& death : columns)
      row["overview"].emplace_back()["cell"] =
          deaths.contains(death) ? overview_cell(deaths.at(death)) : Json();
    rows.push_back(std::move(row));
  }
  return {{"done", with_commas(tried)},
          {"possible", with_commas(summary.grid.size())},
          {"deaths", columns},
          {"handles", std::move(rows)}};
}

}  // namespace dangle::html
