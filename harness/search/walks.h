// Takes a few objects and their parts through a random history, and then uses all that is left.
// The sweeps each hold one pattern of two or three steps. A walk meets those that nobody foresaw.
#pragma once

#include <map>

#include "search/sweeps.h"

namespace dangle {

class Walks {
 public:
  Walks(const Repertoire& repertoire, const Sweeps& sweeps, Sweeps::Run run);

  bool is_possible() const { return !starts_.empty(); }
  void walk(Random& random);

 private:
  void move(Scenario& scenario, Random& random) const;
  void call(Scenario& scenario, ActionId action, Var subject, Random& random) const;
  void look_into(const Scenario& history, Var var, const RunOptions& options);

  const Repertoire& repertoire_;
  const Catalogue& catalogue_;
  const Sweeps& sweeps_;
  Sweeps::Run run_;
  std::vector<ExampleId> starts_;
  std::vector<ActionId> makers_;                // Constructors and functions that take no handle.
  std::vector<std::vector<ActionId>> mishaps_;  // By type: calls that fail, or that run a body.
  std::map<ActionId, size_t> alarms_;           // By the maker of a handle that seemed to dangle.
};

}  // namespace dangle
