// Turns the moves of a Hypothesis state machine into a program, and judges that program.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "diagnose/known_bugs.h"
#include "diagnose/minimizer.h"
#include "findings/known.h"
#include "ownership/advisor.h"
#include "search/sweeps.h"

namespace dangle {

// Asks for one step. The steps that make its missing operands come with it.
struct Move {
  std::optional<ActionId> action;  // If there is none, any action that takes `subject`.
  Var subject = kNoVar;
  uint64_t variant = 0;    // Decides whatever else is open.
  bool tries_out = false;  // As a tour does, or a sweep if the action was discovered.
  bool starts = false;     // It asks for a first object with something in it, and for no action.
};

struct HypothesisBackendOptions {
  bool strict = false;
  std::vector<KnownBug> known;
  std::vector<std::string> focus;
  fs::path out;  // For findings and their programs; may be empty.
};

struct Ruling {
  bool excused = false;  // It fails, but of a known bug or of misuse that the contract allows.
  std::string cause;     // Empty if it passes.
};

// Hypothesis needs the same answer to the same question, so every ruling is remembered.
class HypothesisBackend {
 public:
  HypothesisBackend(const Binding& binding, HypothesisBackendOptions options);

  // The program of a prefix of the moves is a prefix of this one.
  Program build(std::span<const Move> moves);
  bool exists(Var var) const { return advisor_.will_exist(var); }  // In the last program built.

  // Runs the program and its teardown. `thorough` uses the slow detectors instead of the quick one.
  Ruling examine(const Program& program, bool thorough);

  // Runs one probe of the sweeps, and gives its first failure that is not excused.
  Ruling sweep(size_t probe);
  size_t probes() const { return sweeps_.own_size(); }

  // Minimises a program, whatever has been seen before, and gives its cause. Empty if it passes.
  std::string name(const Program& program);

  // For the cause of a ruling: replays its shortest script, which takes seconds, and saves it.
  Finding report(const std::string& cause);

  const Menus& menus() const { return menus_; }
  const Tally& tally() { return minimizer_.guarded().channel().tally; }  // Of thorough runs.

 private:
  void start(Builder& builder);
  void add_probe(Builder& builder);
  Trial run_probe(const Program& program, RunOptions options);
  RunResult run(const Program& program, bool thorough);
  const Ruling* attribute(const Program& program, const RunResult& result);

  const Binding& binding_;
  HypothesisBackendOptions options_;
  std::vector<uint64_t> avoided_;  // Hashes of the known causes, sorted.
  Menus menus_;
  Random random_{0};
  ModelAdvisor advisor_;
  Minimizer minimizer_;
  Repertoire repertoire_{binding_.catalogue};
  Sweeps sweeps_{repertoire_, std::bind_front(&HypothesisBackend::run_probe, this)};
  std::map<size_t, Ruling> swept_;  // By probe.
  Ruling of_probe_;
  double patience_ = 1;
  KnownBugs known_{options_.known};
  struct Established {
    Case shortest;
    Ruling ruling;
  };
  std::map<std::string, Established> established_;       // By cause.
  std::unordered_map<uint64_t, const Ruling*> rulings_;  // Null for a program that passes.
};

}  // namespace dangle
