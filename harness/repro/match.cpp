#include "repro/match.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <regex>
#include <set>

#include "diagnose/diagnosis.h"
#include "findings/frames.h"
#include "findings/known.h"
#include "support/error.h"

namespace dangle {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kTopFrames = 4;

// A frame of a stripped library: all there is to compare, and only within one build.
struct Offset {
  std::string_view module;
  uint64_t offset = 0;
};

std::optional<Offset> offset_of(std::string_view frame) {
  const size_t plus = frame.rfind("+0x");
  if (plus == kNone) return std::nullopt;
  Offset found{frame.substr(0, plus)};
  found.module.remove_prefix(found.module.find_last_of("/\\( ") + 1);
  const std::string_view digits = frame.substr(plus + 3);
  const char* const first = digits.data();
  std::from_chars(first, first + digits.size(), found.offset, 16);
  for (const std::string_view common : {"python", "libpython", "libc.", "libclang_rt", "libasan"}) {
    if (found.module.starts_with(common)) return std::nullopt;
  }
  return found;
}

std::vector<Offset> offsets_of(const std::optional<Site>& site) {
  std::vector<Offset> offsets;
  if (!site) return offsets;
  for (const std::string& frame : site->frames) {
    if (const auto offset = offset_of(frame)) offsets.push_back(*offset);
  }
  return offsets;
}

// 1 if two stacks end at the same place, less the deeper that one's end lies in the other, and 0
// if neither holds the other's. Nothing if either has no offsets.
std::optional<double> offset_overlap(const std::optional<Site>& ours,
                                     const std::optional<Site>& theirs) {
  const std::vector<Offset> left = offsets_of(ours), right = offsets_of(theirs);
  if (left.empty() || right.empty()) return std::nullopt;
  const auto nearness = [](const Offset& end, const std::vector<Offset>& stack) {
    // One tool prints a return address, and another the call just before it.
    const auto found = std::ranges::find_if(stack, [&](const Offset& frame) {
      return frame.module == end.module && frame.offset - end.offset + 1 <= 2;
    });
    return found == stack.end() ? 0 : 1 / (1 + static_cast<double>(found - stack.begin()));
  };
  return std::max(nearness(left.front(), right), nearness(right.front(), left));
}

// The share of the innermost functions that two stacks have in common; nothing without names.
std::optional<double> name_overlap(const std::optional<Site>& ours,
                                   const std::optional<Site>& theirs) {
  if (!ours || !theirs) return std::nullopt;
  auto left = telling_functions(ours->frames);
  auto right = telling_functions(theirs->frames);
  if (left.empty() || right.empty()) return std::nullopt;
  if (left.size() > right.size()) std::swap(left, right);
  left.resize(std::min(left.size(), kTopFrames));
  right.resize(std::min(right.size(), 2 * kTopFrames));
  const auto shared = std::ranges::count_if(
      left, [&](const std::string& name) { return std::ranges::count(right, name) > 0; });
  return static_cast<double>(shared) / static_cast<double>(left.size());
}

// The call or attribute that a line is about. A log has nothing better to compare.
std::string use_in(const std::string& line) {
  static const std::regex member(R"(\.([A-Za-z_]\w*))"), prints(R"(\b(print|str|repr)\()");
  if (line.starts_with("del ")) return "release";
  std::string last;
  for (std::sregex_iterator each(line.begin(), line.end(), member), end; each != end; ++each)
    last = (*each)[1];
  return last.empty() && std::regex_search(line, prints) ? "print" : last;
}

std::string_view freeing_of(const Failure& failure) {
  return failure.sites.freed ? freeing_named_by(*failure.sites.freed) : "";
}

std::string use_of(const Failure& failure) {
  return failure.sites.used ? use_in(failure.sites.used->source) : "";
}

// A destructor reads an object before it frees it, so the fence sees as a use after free what ASan
// and glibc see as a double free.
bool frees_twice(const Failure& failure) {
  const auto& used = failure.sites.used;
  const bool at_exit =
      used && used->line == 0 && failure.sites.freed && failure.sites.freed->line > 0;
  const bool in_destructor = use_of(failure) == "release" || at_exit;
  return failure.kind == Kind::kDoubleFree ||
         (failure.kind == Kind::kUseAfterFree && in_destructor &&
          !failure.detail.starts_with("write"));
}

// Without a detector, any of these shows as a mere crash or abort.
bool corrupts_memory(Kind kind) {
  return kind == Kind::kUseAfterFree || kind == Kind::kDoubleFree || kind == Kind::kUninitialized ||
         kind == Kind::kCrash || kind == Kind::kAbort;
}

std::string_view assertion_in(const Failure& failure) {
  const size_t start = failure.detail.find("Assertion");
  return start == kNone ? std::string_view() : std::string_view(failure.detail).substr(start);
}

std::optional<Match> compare(const Failure& ours, const Precedent& precedent) {
  const Failure& theirs = *precedent.failure;
  Match match;
  const auto weigh = [&](bool holds, double weight, const char* evidence) {
    if (holds) {
      match.score += weight;
      match.evidence.emplace_back(evidence);
    }
    return holds;
  };
  const bool twice = frees_twice(ours) && frees_twice(theirs);
  const bool vague = ours.kind == Kind::kCrash || ours.kind == Kind::kAbort;
  if (!weigh(twice, 5, "both free an object twice") &&
      !weigh(ours.kind == theirs.kind, vague ? 1 : 3, "same kind") &&
      !weigh(corrupts_memory(ours.kind) && corrupts_memory(theirs.kind), 1, "related kind")) {
    return std::nullopt;
  }
  const std::string_view freeing = freeing_of(ours), their_freeing = freeing_of(theirs);
  const bool both_known = !freeing.empty() && !their_freeing.empty();
  if (both_known && !weigh(freeing == their_freeing, 2, "freed the same way")) return std::nullopt;

  // Offsets that differ mean something only within one build.
  const bool same_build = std::ranges::any_of(kRoles, [&](const SiteRole& role) {
    return offset_overlap(ours.sites.*role.site, theirs.sites.*role.site) > 0;
  });
  const auto overlap = [&](std::optional<Site> Sites::* site) {
    return std::max(
        name_overlap(ours.sites.*site, theirs.sites.*site),
        same_build ? offset_overlap(ours.sites.*site, theirs.sites.*site) : std::nullopt);
  };
  const auto used = overlap(&Sites::used), freed = overlap(&Sites::freed);
  const auto allocated = overlap(&Sites::allocated);
  weigh(used > 0, 3 * used.value_or(0), "using frames");
  weigh(freed > 0, 2 * freed.value_or(0), "freeing frames");
  weigh(allocated > 0, allocated.value_or(0), "allocating frames");

  const std::string use = use_of(ours);
  const bool same_call = weigh(!use.empty() && use == use_of(theirs), 2, "same call at the use");
  const std::string_view handle = handle_that_has(use);
  const bool same_handle =
      weigh(!handle.empty() && precedent.cause.starts_with(handle), 2, "same kind of handle");
  const bool same_assertion =
      weigh(!assertion_in(ours).empty() && assertion_in(ours) == assertion_in(theirs), 4,
            "same assertion");

  // Many causes share a way of freeing, so a close match must agree on the use as well.
  const bool same_use =
      twice || same_assertion || same_handle || used >= 0.5 || (same_call && used.value_or(1) > 0);
  const bool other_story = allocated == 0.0 || (freed == 0.0 && !both_known);
  if (same_use && !other_story && match.score >= 3) match.grade = Match::Grade::kClose;
  return match;
}

}  // namespace

std::string_view name_of(Match::Grade grade) {
  return std::array{"possible", "close", "same-id"}.at(static_cast<size_t>(grade));
}

Precedent precedent_of(const Finding& finding) {
  return {finding.id,     finding.cause,   finding.known,     "",
          finding.script, finding.failure, !finding.diagnosis};
}

std::vector<Precedent> load_precedents(const std::vector<std::string>& paths) {
  std::vector<Precedent> precedents;
  for (const fs::path path : paths) {
    if (!fs::is_directory(path)) {
      for (const KnownBug& bug : load_known(path)) {
        precedents.push_back(
            {bug.id, bug.cause, bug.reason, bug.link, bug.script, bug.seen, bug.is_released});
      }
    } else if (fs::exists(path / "finding.json")) {
      precedents.push_back(precedent_of(load_finding(path)));
    } else if (fs::exists(path / "findings") || fs::exists(path / "summary.json")) {
      std::vector<Damage> damage;
      for (const Finding& finding : read_findings(path, damage))
        precedents.push_back(precedent_of(finding));
      for (const Damage& each : damage)
        fmt::print(stderr, "dangle: {}; it is left out\n", each.reason);
    } else {
      throw Error(fmt::format("{} is not a result folder; give --known one, or a known-bug file",
                              path.string()));
    }
  }
  return precedents;
}

std::vector<Match> rank_matches(const Failure& failure, const std::vector<std::string>& ids,
                                const std::vector<Precedent>& precedents) {
  std::vector<Match> matches;
  for (const Precedent& precedent : precedents) {
    std::optional<Match> match;
    if (std::ranges::count(ids, precedent.id)) {
      match = Match{.grade = Match::Grade::kSameId};
    } else if (precedent.failure) {
      match = compare(failure, precedent);
    }
    if (!match) continue;
    match->id = precedent.id;
    match->cause = precedent.cause;
    match->reason = precedent.reason;
    match->link = precedent.link;
    matches.push_back(std::move(*match));
  }
  // Of one id listed twice, the entry with a reason is kept.
  std::ranges::sort(matches, std::greater{}, [](const Match& match) {
    return std::tuple(match.grade, match.score, !match.reason.empty(), std::string_view(match.id));
  });
  std::set<std::string> seen;
  std::erase_if(matches, [&](const Match& match) { return !seen.insert(match.id).second; });
  return matches;
}

std::vector<std::string> calls_named_by(const Failure& failure) {
  std::set<std::string> names;
  if (failure.kind == Kind::kDoubleFree) names.insert("erase");
  for (const auto* site : {&failure.sites.used, &failure.sites.freed}) {
    if (!*site) continue;
    names.insert(use_in((*site)->source));
    // The outermost of a binding's frames is the call that Python made.
    const auto functions = telling_functions((*site)->frames);
    for (size_t i = 0; i < functions.size(); ++i) {
      if (i < kTopFrames || i + kTopFrames >= functions.size())
        names.insert(python_name_of(functions[i]));
    }
  }
  names.erase("");
  names.erase("release");
  return {names.begin(), names.end()};
}

}  // namespace dangle
