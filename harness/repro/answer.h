// What `dangle repro` found out, and how it says so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "repro/match.h"
#include "repro/reproduce.h"

namespace dangle {

struct Answer {
  std::vector<Outcome> outcomes;  // One a build, in the order given. None if nothing was run.
  std::optional<CrashLog> log;    // The pasted log, unless a script's own failure says more.
  // Of the first failure, or else of the log. Nothing if there was nothing to compare with.
  std::optional<std::vector<Match>> matches;

  const Outcome* first_failure() const;
};

std::string describe(const Answer& answer, const Palette& paint);
std::string json_text(const Answer& answer);

}  // namespace dangle
