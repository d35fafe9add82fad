#include "search/kin.h"

#include <algorithm>
#include <ranges>

#include "diagnose/ancestry.h"
#include "ownership/suspect.h"

namespace dangle {

Kinship Kinship::of(const Finding& finding) {
  constexpr int kFrames = 4;
  const Cause cause = finding.diagnosis.value_or(Cause{});
  const std::optional<Site>& allocated = finding.failure.sites.allocated;
  // A call that frees too much needs a fix of its own, even if the handle also lacks a keep-alive.
  const bool follows_a_drop = cause.hazard == Hazard::kOwnerDropped ||
                              cause.hazard == Hazard::kArgumentDropped ||
                              cause.hazard == Hazard::kOwnedTwice;
  if (!follows_a_drop || !cause.folded.empty() || !allocated) return {};
  Kinship kinship{.blamed = hash_cause(last_word(cause.given_by))};
  for (const std::string& frame : allocated->frames | std::views::take(kFrames))
    kinship.allocation = hash_cause(frame, kinship.allocation);
  const Facts& facts = finding.failure.facts;
  size_t count = 0;
  for (const SeenCall& call : facts.calls | std::views::values)
    if (&call != facts.failing_call() && count < kinship.calls.size())
      kinship.calls[count++] = hash_cause(last_word(call.entry));
  return kinship;
}

bool Kinship::is_kin_of(const Kinship& other) const {
  return allocation != 0 && allocation == other.allocation &&
         std::ranges::count(calls, other.blamed) > 0 && std::ranges::count(other.calls, blamed) > 0;
}

}  // namespace dangle
