// Puts the probes of all sweeps in one order, so that a run which ends early has seen some of each.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace dangle {

// Probes go in laps. A sweep's first lap has one probe of each likeness, its second lap another,
// and so on. All sweeps advance together.
class Schedule {
 public:
  void begin_sweep(double delay);  // In laps.
  // All probes of a lower `rank` come first. Probes that are alike seldom find different bugs.
  void add(int rank, const std::string& likeness);

  std::vector<size_t> order() const;  // Of the probes, which are numbered as they were added.

 private:
  struct Probe {
    int rank;
    size_t sweep, lap, place;
  };
  struct Sweep {
    double delay;
    std::map<std::string, size_t> laps_of;
    std::map<size_t, size_t> length_of;  // By lap.
  };
  std::vector<Probe> probes_;
  std::vector<Sweep> sweeps_;
};

}  // namespace dangle
