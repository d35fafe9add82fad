// dangle repro: does this report fail, why, on which builds, and is it known?
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/confinement.h"
#include "cli/target_options.h"
#include "diagnose/known_bugs.h"
#include "diagnose/replay.h"
#include "repro/answer.h"
#include "repro/replay.h"

namespace dangle {
namespace {

struct Build {
  std::string python, package;
};

class Repro {
 public:
  std::vector<Option> options() {
    std::vector<Option> options{
        {"file",
         "FILE",
         "A script, issue, log, finding's folder, program or artifact; - for standard input",
         &file_,
         {},
         true},
        {"--python", "EXE", "The build's interpreter (default: dangle's own); may be repeated",
         &pythons_},
        {"--package", "NAME",
         "The package (default: all that the script imports); one for all, or one per --python",
         &packages_},
        {"--known", "PATH", "A known-bug file or result folder to compare with; may be repeated",
         &known_},
        {"--contract",
         "CONTRACT",
         "With upstream, a reproduced misuse exits with 0 (default: strict)",
         &contract_,
         {"strict", "upstream"}},
        {"--json", "", "Print the answer as JSON", &json_},
        {"--show", "", "Print the script that would run, and run nothing", &show_},
        {"--search", "SECONDS", "For a log: fuzz towards the calls that it names", &search_},
        {"--seed", "N", "The seed of the search", &seed_},
        {"--out", "DIR", "Save what fails as a finding in this result folder", &out_},
        {"--actions", "FILE", "The actions of your own that a program uses", &action_files_},
        {"--fuzzer", "NAME|PATH", "The file is an input of this libFuzzer target", &fuzzer_},
    };
    confinement_.add_to(options);
    return options;
  }

  int run() {
    confinement_.check();
    builds_ = builds();
    input_ = read_input(file_, fuzzer_);
    if (show_) return show();
    const std::vector<Precedent> precedents = load_precedents(known_);

    Answer answer{.outcomes = outcomes()};
    const Outcome* const failing = answer.first_failure();
    if (failing == nullptr || searched_) answer.log = input_.log;
    if (!known_.empty() && failing != nullptr) {
      answer.matches =
          rank_matches(failing->finding->failure, ids_of(*failing, precedents), precedents);
    } else if (!known_.empty() && answer.log) {
      answer.matches = rank_matches(answer.log->failure, {}, precedents);
    }
    fmt::print("{}", json_ ? json_text(answer) : describe(answer, Palette(1)));
    if (searched_ && failing != nullptr && !json_) {
      fmt::print("\nA matching failure turned up:\n\n{}", harmless(failing->finding->script));
    }
    std::fflush(stdout);
    if (failing != nullptr && !out_.empty() && !searched_) save(*failing->finding);
    return status_of(answer.outcomes);
  }

 private:
  std::vector<Build> builds() const {
    const size_t count = std::max({pythons_.size(), packages_.size(), size_t{1}});
    if (pythons_.size() > 1 && packages_.size() > 1 && pythons_.size() != packages_.size()) {
      throw Error("give one --package for all builds, or one for each --python");
    }
    const auto pick = [](const std::vector<std::string>& values, size_t i, const char* usual) {
      return values.empty() ? usual : values[std::min(i, values.size() - 1)];
    };
    std::vector<Build> builds(count);
    for (size_t i = 0; i < count; ++i) {
      builds[i] = {pick(pythons_, i, ""), pick(packages_, i, "")};
    }
    return builds;
  }

  Target open(const Build& build) const {
    if (input_.form != Input::Form::kProgram && !searched_)
      return open_for_script(build.python, build.package);
    return confinement_.confined(build.package.empty() ? open_default(build.python)
                                                       : open_target(build.python, build.package),
                                 action_files_);
  }

  // Its id, and those of the earlier findings whose scripts show its cause now.
  std::vector<std::string> ids_of(const Outcome& outcome,
                                  const std::vector<Precedent>& precedents) const {
    Finding finding = *outcome.finding;
    if (input_.form != Input::Form::kArtifact) {
      std::vector<KnownBug> earlier;
      earlier.reserve(precedents.size());
      for (const Precedent& each : precedents)
        earlier.push_back(
            {each.id, each.id, "", each.cause, each.script, each.failure, {}, each.is_released});
      KnownBugs(earlier).mark(finding,
                              confinement_.confined(open_target(outcome.python, outcome.package)));
    }
    finding.aliases.push_back(finding.id);
    return finding.aliases;
  }

  int show() {
    const Build& build = builds_.front();
    if (input_.form == Input::Form::kProgram) {
      fmt::print("{}", program_script(open(build), input_.text, action_files_));
      return 0;
    }
    const auto scripts = scripts_in(input_, build.python.empty() && !build.package.empty()
                                                ? Target{.package = build.package}
                                                : open(build));
    if (scripts.empty()) throw Error(fmt::format("{} holds no script to show", input_.label));
    for (size_t i = 0; i < scripts.size(); ++i) {
      for (const std::string& note : scripts[i].notes) fmt::print(stderr, "  {}\n", one_line(note));
      if (scripts.size() > 1) fmt::print("# Script {} of {}\n", i + 1, scripts.size());
      fmt::print("{}", harmless(scripts[i].source));
    }
    std::fflush(stdout);
    for (const PastedScript& script : scripts) {
      if (!script.problem.empty())
        throw Error("the script cannot run: " + one_line(script.problem));
    }
    return 0;
  }

  std::vector<Outcome> outcomes() {
    if (input_.form == Input::Form::kArtifact) {
      return {artifact_outcome(input_, confinement_.pressure)};
    }
    const bool is_program = input_.form == Input::Form::kProgram;
    // A log needs no build, so none is opened before there is something to run.
    if (!is_program && scripts_in(input_, {.package = builds_.front().package}).empty()) {
      if (!input_.log) {
        throw Error(fmt::format(
            "{} holds neither a Python script nor a crash report; ask the reporter for one of them",
            input_.label));
      }
      searched_ = search_ > 0;
      if (!searched_) return {};
    } else if (search_ > 0) {
      fmt::print(stderr, "There is something to run, so --search is not needed\n");
    }
    std::vector<Target> targets;  // All are checked before the first is used.
    targets.reserve(builds_.size());
    for (const Build& build : builds_) targets.push_back(open(build));
    std::vector<Outcome> outcomes;
    for (const Target& target : targets) {
      if (targets.size() > 1) fmt::print(stderr, "{} ({})\n", target.python, target.package);
      outcomes.push_back(is_program  ? program_outcome(target, input_.text, action_files_)
                         : searched_ ? search_outcome(target, *input_.log, search_, seed_, out_)
                                     : script_outcome(target));
    }
    return outcomes;
  }

  Outcome script_outcome(const Target& target) {
    Outcome outcome =
        reproduce_any(confinement_.open(target), scripts_in(input_, target), confinement_.pressure);
    const std::optional<Finding>& stored = input_.stored;
    if (outcome.finding && stored && stored->failure.kind == outcome.finding->failure.kind)
      outcome.finding->add_alias(stored->id);
    return outcome;
  }

  void save(const Finding& finding) const {
    const fs::path folder = fs::path(out_) / "findings" / finding.id;
    if (fs::exists(folder)) {
      fmt::print(stderr, "{} is there already, and is left as it is\n", folder.string());
      return;
    }
    save_finding(out_, finding);
    fmt::print(stderr, "Saved as {}\n", folder.string());
  }

  int status_of(const std::vector<Outcome>& outcomes) const {
    const auto counts = [&](const Outcome& outcome) {
      return outcome.finding &&
             (contract_ == "strict" || outcome.finding->verdict == Verdict::kBug);
    };
    if (std::ranges::any_of(outcomes, counts)) return 1;
    const auto stuck = std::ranges::find(outcomes, Outcome::State::kCannotRun, &Outcome::state);
    if (stuck == outcomes.end()) return 0;
    if (input_.form == Input::Form::kProgram) throw Error(stuck->reason);
    throw Error(fmt::format("the script cannot run: {}; --show prints it", stuck->reason));
  }

  std::string file_, contract_ = "strict", out_, fuzzer_;
  std::vector<std::string> pythons_, packages_, known_, action_files_;
  bool json_ = false, show_ = false;
  double search_ = 0;
  uint64_t seed_ = 1;
  Confinement confinement_;

  std::vector<Build> builds_;
  Input input_;
  bool searched_ = false;
};

Command make() {
  const auto repro = std::make_shared<Repro>();
  return {"repro", "Reproduce a crash report from whatever the reporter pasted",
          "  dangle repro issue.md --python env/bin/python\n"
          "  dangle repro crash.py --python old/bin/python --python new/bin/python --package mlir\n"
          "  dangle repro asan.log --known results\n"
          "  dangle repro - --show < issue.md",
          repro->options(), [repro] { return repro->run(); }};
}

const Registration registration(make);

}  // namespace
}  // namespace dangle
