#include "search/schedule.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace dangle {

void Schedule::begin_sweep(double delay) { sweeps_.push_back({delay}); }

void Schedule::add(int rank, const std::string& likeness) {
  Sweep& sweep = sweeps_.back();
  const size_t lap = sweep.laps_of[likeness]++;
  probes_.push_back({rank, sweeps_.size() - 1, lap, sweep.length_of[lap]++});
}

std::vector<size_t> Schedule::order() const {
  std::vector<std::tuple<int, double, size_t>> keyed;
  for (const Probe& probe : probes_) {
    const Sweep& sweep = sweeps_[probe.sweep];
    const double laps =
        probe.lap + static_cast<double>(probe.place) / sweep.length_of.at(probe.lap);
    // Later laps are short, so they count for less.
    keyed.emplace_back(probe.rank, sweep.delay + std::log2(1 + laps), keyed.size());
  }
  std::ranges::sort(keyed);
  std::vector<size_t> numbers(keyed.size());
  std::ranges::transform(keyed, numbers.begin(), [](auto& it) { return std::get<2>(it); });
  return numbers;
}

}  // namespace dangle
