// Runs a job's share of the sweeps, and then its walks, each within a share of the time.
#pragma once

#include <deque>

#include "search/runner.h"
#include "search/slow_calls.h"
#include "search/walks.h"

namespace dangle {

class Prober {
 public:
  // `after_run` is called after each program.
  Prober(const JobSetting& setting, const Repertoire& repertoire, Runner& runner,
         std::function<void()> after_run);

  bool is_sweeping_own_code() const { return ledger_.next_probe < sweeps_.own_size(); }
  void sweep();           // Until its share of the time is spent.
  bool run_next_probe();  // False if none is left.
  // Walks that meet a known cause are charged to `known_causes`, and avoid them once it is spent.
  void walk(Random& random, Budget& known_causes);

 private:
  Trial run(const Program& program, RunOptions options);

  const Binding& binding_;
  Ledger& ledger_;
  Runner& runner_;
  std::function<void()> after_run_;
  const bool has_model_ = runner_.minimizer().reusing() != nullptr;
  Sweeps sweeps_;
  Walks walks_;
  SlowCalls slow_calls_{binding_.catalogue};

  // Of the present probe or walk.
  struct Manner {
    bool skips_slow_calls = false, avoids_known_causes = false, has_skipped = false;
  } manner_;
  std::deque<size_t> unfinished_;  // Probes that skipped a call. They run again after all others.

  Budget own_sweeps_{has_model_ ? 0.25 : 0.9}, inherited_sweeps_{0.1};
  std::optional<Budget> walking_;  // From the end of the sweeps.
};

}  // namespace dangle
