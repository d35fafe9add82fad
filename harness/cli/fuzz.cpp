// dangle fuzz: runs a campaign, and says what it found.
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <random>

#include "cli/target_options.h"
#include "findings/fail_on.h"
#include "report/formats.h"
#include "repro/paste.h"
#include "search/all_targets.h"
#include "support/error.h"
#include "support/home.h"

namespace dangle {
namespace {

constexpr uint64_t kAnySeed = UINT64_MAX;
constexpr size_t kShownInFull = 3;

uint64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class Fuzz {
 public:
  std::vector<Option> options() {
    std::vector<Option> options{
        {"--time", "SECONDS", "How long to fuzz; 0 is until Ctrl-C (default: 60)", &run_.seconds},
        {"--jobs", "N", "Programs to run at once (default: one for each core)", &run_.jobs},
        {"--seed", "N", "For the random choices (default: a new one)", &run_.seed},
        {"--contract",
         "CONTRACT",
         "Whether misuse fails the run too (default: strict if dead handles must raise, else "
         "upstream)",
         &contract_,
         {"strict", "upstream"}},
        {"--known", "FILE", "Findings listed there do not fail the run", &known_},
        {"--baseline", "EXE",
         "The interpreter of the build before; what fails there too does not fail the run",
         &baseline_},
        {"--fail-on", "LABEL,...", kFailOnHelp, &fail_on_},
        {"--out", "DIR", "For results; a second run resumes (default: dangle-out)", &out_},
        {"--sweeps-only", "", "Make no random programs, and end when the sweeps are done",
         &run_.sweeps_only},
        {"--all-targets", "", "Share the time with every executable of fuzzers/", &all_targets_},
        {"--focus", "WORD", "Favour actions with this in their name or API; may be repeated",
         &run_.focus},
        {"--only", "PATTERN", "Draw only actions of this name, such as 'op.*'; may be repeated",
         &run_.only},
        {"--seeds", "DIR", "Start from these programs, not the built-in ones; may be repeated",
         &seeds_},
        {"--no-seeds", "", "Start from the corpus in --out alone", &no_seeds_},
        {"--no-feedback", "", "Ignore coverage, to measure what it is worth", &no_feedback_},
        {"--record", "DIR", "Keep the Python of 1 in 32 passing programs, for benchmarks",
         &record_},
    };
    target_.add_to(options);
    return options;
  }

  int run() {
    if (run_.sweeps_only && (all_targets_ || !run_.only.empty()))
      throw Error("--only and --all-targets have no sweeps; leave them out, or --sweeps-only");
    run_.target = target_.open();
    if (!contract_.empty()) run_.strict = contract_ == "strict";
    if (!baseline_.empty())
      run_.baseline = target_.confined(open_target(baseline_, run_.target.package));
    if (!fail_on_.empty()) run_.fail_on = parse_fail_on(fail_on_);
    run_.adapt = [](const std::string& script, const Target& target) {
      // Only a profile knows how one package stands in for another.
      if (target.profiles.names.size() == 1) return script;
      const std::vector<PastedScript> read =
          scripts_in({.label = "a stored script", .name = "repro.py", .text = script}, target);
      return read.size() == 1 && read[0].problem.empty() ? read[0].source : script;
    };
    run_.out = out_;
    run_.record = record_;
    run_.action_files = target_.action_files;
    run_.discover = !target_.no_discovery;
    run_.feedback = !no_feedback_;
    if (run_.seed == kAnySeed) run_.seed = std::random_device()();
    if (!known_.empty()) run_.known = load_known(known_);
    for (const std::string& folder : seeds_) {
      if (!fs::is_directory(folder)) throw Error(fmt::format("--seeds {} is not a folder", folder));
      run_.seed_folders.emplace_back(folder);
    }
    if (seeds_.empty() && !no_seeds_ && fs::is_directory(package_folder() / "seeds"))
      run_.seed_folders.push_back(package_folder() / "seeds");

    if (all_targets_)
      run_all_targets(run_);
    else
      run_campaign(run_);
    const Results results = load_results(run_.out);
    print(results);
    if (results.count(Standing::kFailing) > 0) return 1;
    if (!results.started()) throw Error("the run ended before its first program");
    return 0;
  }

 private:
  void print(const Results& results) const {
    const Palette paint(STDOUT_FILENO);
    const size_t failing = results.count(Standing::kFailing);
    for (size_t i = 0; i < (failing <= kShownInFull ? failing : 1); ++i)
      fmt::print("\n{}", describe(results.findings[i], true, paint));
    fmt::print("\n{}", to_table(results, paint));
    for (const KnownBug& bug : run_.known)
      if (std::ranges::none_of(results.findings, [&](const Finding& each) {
            return each.id == bug.id || std::ranges::count(each.aliases, bug.id) ||
                   std::ranges::count(each.also_in, bug.cause);
          }))
        fmt::print("Known, and not seen in this run: {}\n", one_line(bug.id));

    const Summary& summary = *results.summary;
    if (const uint64_t all = summary.steps + summary.skipped_steps + summary.avoided_steps)
      fmt::print("{:.1f}% of steps reached the binding.\n", 100.0 * summary.steps / all);
    if (summary.probes_done < summary.probes)
      fmt::print("The sweeps were {}% done when the time ran out.\n",
                 100 * summary.probes_done / summary.probes);
    if (const size_t reached = summary.api_reached.size())
      fmt::print("{} of {} entry points were called; summary.json lists the others.\n", reached,
                 reached + summary.api_not_reached.size());
    if (const fs::path doubts = run_.out / "unconfirmed";
        fs::exists(doubts) && !fs::is_empty(doubts))
      fmt::print(
          "Programs that failed in a worker, but were not confirmed as scripts, are in {}.\n",
          doubts.string());
  }

  TargetOptions target_;
  CampaignOptions run_{.jobs = usable_cores(), .seed = kAnySeed};
  std::string fail_on_, baseline_, contract_, known_, record_, out_ = "dangle-out";
  std::vector<std::string> seeds_;
  bool no_seeds_ = false, no_feedback_ = false, all_targets_ = false;
};

const Registration registration([] {
  const auto fuzz = std::make_shared<Fuzz>();
  return Command{"fuzz", "Fuzz a binding, and write a short script for each bug",
                 "  dangle fuzz --time 60\n"
                 "  dangle fuzz --python env/bin/python --package jaxlib.mlir --out results\n"
                 "  dangle fuzz --python env/bin/python --package mlir --known known-bugs.toml",
                 fuzz->options(), [fuzz] { return fuzz->run(); }};
});

}  // namespace
}  // namespace dangle
