// How a program of a sweep is run in a worker, and what the sweep learns from that.
#pragma once

#include "search/sweeps.h"
#include "worker/run_result.h"
#include "worker/target.h"

namespace dangle {

// They avoid nothing: a new bug may need the very steps of a known one.
RunOptions options_for_probe(const Program& program, RunOptions options);

Trial trial_of(const RunResult& result, const Binding& binding);

// Giving up on a refused allocation is no bug, and neither is a leak on the way out. Nor is it
// one to take long over what the program has made huge.
bool is_fair_answer(const Catalogue& catalogue, const Program& program, const Failure& failure);

}  // namespace dangle
