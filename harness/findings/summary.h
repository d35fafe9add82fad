// The figures of a campaign, as they are stored in summary.json.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "findings/damage.h"
#include "support/files.h"

namespace dangle {

struct Sample {
  double seconds = 0;
  uint64_t programs = 0, coverage = 0, findings = 0, memory_bytes = 0;
};

// The kind of handle, how its object died ("alive" if it did not), and the use made of it.
using Cell = std::tuple<std::string, std::string, std::string>;

struct Summary {
  std::string python, package, contract;
  uint64_t programs = 0;
  uint64_t steps = 0;          // Steps that called the binding.
  uint64_t skipped_steps = 0;  // Steps with an operand that was never made.
  uint64_t avoided_steps = 0;  // Steps left out because their cause is already a finding.
  uint64_t crashes = 0;
  uint64_t probes = 0, probes_done = 0;  // Of the sweeps, in the latest run.
  double seconds = 0, cpu_seconds = 0;
  double total_cpu_seconds = 0;      // Of all processes, start-up and triage included.
  std::vector<std::string> fail_on;  // The classes and origins that fail the run; empty: all.
  std::vector<std::string> findings;
  std::vector<std::string> unchecked;  // What the latest run or merge left out, as sentences.
  std::vector<Sample> timeline;
  std::map<Cell, uint64_t> grid;  // Times tried; 0 for a cell that is possible but was not.
  std::vector<std::string> api_reached, api_not_reached;
  std::map<std::string, std::string> switched_off;  // Action, and the API that it lacks.
};

void save_summary(const fs::path& out, const Summary& summary);

// Nothing if there is no summary.json, or if it is damaged: then it is set aside.
std::optional<Summary> load_summary(const fs::path& out);

// The same for a reader that changes nothing: a damaged file is added to `damage`.
std::optional<Summary> read_summary(const fs::path& out, std::vector<Damage>& damage);

}  // namespace dangle
