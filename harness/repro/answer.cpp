#include "repro/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "diagnose/explain.h"
#include "findings/frames.h"

namespace dangle {
namespace {

using Json = nlohmann::ordered_json;
using enum Outcome::State;

constexpr size_t kShownMatches = 5, kShownFrames = 4;

struct StateWords {
  std::string_view key, cell, sentence;
  Style style;
};
constexpr auto kStates = std::to_array<StateWords>({
    {"passes", "passes", "Does not fail", Style::kGreen},
    {"refuses", "refuses", "Does not fail: the binding refuses safely", Style::kGreen},
    {"cannot-run", "cannot run", "The script cannot run", Style::kYellow},
    {"fails", "FAILS", "Reproduced", Style::kRed},
});

const StateWords& words_for(const Outcome& outcome) {
  return kStates.at(static_cast<size_t>(outcome.state));
}

std::string build_of(const Outcome& outcome) {
  return one_line(outcome.package.empty()
                      ? outcome.python
                      : fmt::format("{} ({})", outcome.python, outcome.package));
}

std::string describe_outcome(const Outcome& outcome, const Palette& paint) {
  const StateWords& words = words_for(outcome);
  const std::string head =
      fmt::format("{} on {}", paint(words.style, words.sentence), build_of(outcome));
  if (!outcome.finding) return fmt::format("{}\n  {}\n", head, one_line(outcome.reason, 600));
  const Finding& finding = *outcome.finding;
  return fmt::format("{}, under {}\n\n{}\n{}\n", head, one_line(finding.detector),
                     describe(finding, false, paint), explain(finding));
}

std::string describe_builds(const std::vector<Outcome>& outcomes, const Palette& paint) {
  size_t width = 0;
  for (const Outcome& outcome : outcomes) width = std::max(width, build_of(outcome).size());
  std::string text = fmt::format("{:{}}  {:10}  detail\n", "build", width, "result");
  std::vector<const Outcome*> failing;
  for (const Outcome& outcome : outcomes) {
    const auto& finding = outcome.finding;
    const std::string detail =
        finding ? fmt::format("{} of {} runs, {}", finding->failures, finding->runs, finding->title)
                : outcome.reason;
    const StateWords& words = words_for(outcome);
    text +=
        fmt::format("{:{}}  {}  {}\n", build_of(outcome), width,
                    paint(words.style, fmt::format("{:10}", words.cell)), one_line(detail, 160));
    if (finding) failing.push_back(&outcome);
  }
  if (failing.empty()) return text;
  text += fmt::format("\nFirst that fails: {}\nLast that fails:  {}\n", build_of(*failing.front()),
                      build_of(*failing.back()));
  std::set<std::string> shown;
  for (const Outcome* outcome : failing) {
    if (shown.insert(outcome->finding->id).second) text += "\n" + describe_outcome(*outcome, paint);
  }
  return text;
}

std::string describe_log(const CrashLog& log, const Palette& paint) {
  std::string text =
      fmt::format("The log reports: {} ({}: {})\n", paint(Style::kBold, name_of(log.failure.kind)),
                  log.tool, one_line(log.failure.detail));
  const auto list = [&](std::string_view title, const std::vector<std::string>& lines) {
    for (size_t i = 0; i < std::min(lines.size(), kShownFrames); ++i) {
      text +=
          fmt::format("  {}  {}\n", paint(Style::kCyan, fmt::format("{:9}", i == 0 ? title : "")),
                      one_line(lines[i], 140));
    }
  };
  for (const auto& [title, role] : kRoles) {
    const std::optional<Site>& site = log.failure.sites.*role;
    if (!site) continue;
    const auto functions = telling_functions(site->frames);
    std::vector<std::string> frames = site->frames;
    for (std::string& frame : frames) {  // Without the folders of a stripped library.
      const size_t open = frame.find('('), slash = frame.rfind('/');
      if (open < slash && slash != std::string::npos) frame.erase(open + 1, slash - open);
    }
    list(title, functions.empty() ? frames : functions);
  }
  std::vector<std::string> python;
  python.reserve(log.python.size());
  for (const PythonFrame& frame : log.python) {
    python.push_back(
        fmt::format("{}:{} in {}  {}", frame.file, frame.line, frame.function, frame.source));
  }
  list("Python", python);
  return text;
}

std::string describe_matches(const std::vector<Match>& matches) {
  const Match::Grade best = matches.empty() ? Match::Grade::kPossible : matches.front().grade;
  constexpr std::array kHeads{"Not known. These have something in common with it:",
                              "Probably known: a close match, though not the same id.",
                              "Known: the same id."};
  if (matches.empty()) return "Not known: nothing listed resembles it.\n";
  std::string text = fmt::format("{}\n", kHeads.at(static_cast<size_t>(best)));
  const size_t shown = best == Match::Grade::kSameId ? 1 : std::min(matches.size(), kShownMatches);
  for (size_t i = 0; i < shown; ++i) {
    const Match& match = matches[i];
    text += fmt::format("  {}. {:8}  {}  {}\n", i + 1, name_of(match.grade), one_line(match.id),
                        one_line(match.cause));
    for (const std::string& line :
         {fmt::format("{}", fmt::join(match.evidence, ", ")), match.reason, match.link}) {
      if (!line.empty()) text += fmt::format("{:15}{}\n", "", one_line(line));
    }
  }
  return text;
}

Json json_of(const CrashLog& log) {
  Json sites, python = Json::array();
  for (const auto& [name, role] : kRoles) {
    const std::optional<Site>& site = log.failure.sites.*role;
    sites[name] = !site ? Json()
                        : Json{{"file", site->file},
                               {"line", site->line},
                               {"source", site->source},
                               {"frames", site->frames}};
  }
  for (const PythonFrame& frame : log.python) {
    python.push_back({{"file", frame.file}, {"line", frame.line}, {"function", frame.function}});
  }
  return {{"tool", log.tool},
          {"kind", name_of(log.failure.kind)},
          {"detail", log.failure.detail},
          {"sites", sites},
          {"python", python}};
}

}  // namespace

const Outcome* Answer::first_failure() const {
  const auto found = std::ranges::find(outcomes, kFails, &Outcome::state);
  return found == outcomes.end() ? nullptr : &*found;
}

std::string describe(const Answer& answer, const Palette& paint) {
  std::vector<std::string> parts;
  if (answer.outcomes.size() == 1) parts.push_back(describe_outcome(answer.outcomes[0], paint));
  if (answer.outcomes.size() > 1) parts.push_back(describe_builds(answer.outcomes, paint));
  if (answer.log) parts.push_back(describe_log(*answer.log, paint));
  if (answer.matches) {
    parts.push_back(describe_matches(*answer.matches));
  } else if (answer.first_failure() != nullptr || answer.outcomes.empty()) {
    parts.emplace_back("To learn whether it is known, give --known a file or a result folder.\n");
  }
  if (answer.outcomes.empty()) {
    parts.emplace_back("There is no script, so nothing was run. --search SECONDS fuzzes for it.\n");
  }
  return fmt::format("{}", fmt::join(parts, "\n"));
}

std::string json_text(const Answer& answer) {
  Json results = Json::array(), matches = Json::array();
  for (const Outcome& outcome : answer.outcomes) {
    results.push_back({{"python", outcome.python},
                       {"package", outcome.package},
                       {"failed", outcome.state == kFails},
                       {"finding", outcome.finding ? to_json(*outcome.finding) : Json()},
                       {"outcome", words_for(outcome).key},
                       {"reason", outcome.reason},
                       {"sandboxed", outcome.isolated}});
  }
  for (const Match& match : answer.matches.value_or(std::vector<Match>())) {
    matches.push_back({{"id", match.id},
                       {"grade", name_of(match.grade)},
                       {"cause", match.cause},
                       {"evidence", match.evidence},
                       {"reason", match.reason},
                       {"link", match.link}});
  }
  const Json all{{"format", 1},
                 {"results", results},
                 {"log", answer.log ? json_of(*answer.log) : Json()},
                 {"matches", matches}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace dangle
