// Shrinks a program while a predicate holds.
#pragma once

#include <functional>
#include <span>

#include "program/program.h"

namespace dangle {

// The predicate holds for `program`, and only ever sees well-typed programs. A candidate that fails
// costs far more than one that passes, so the first are guesses at the whole answer, made from the
// `likely` steps.
Program minimize(const Catalogue& catalogue, Program program,
                 const std::function<bool(const Program&)>& still_fails,
                 std::span<const size_t> likely = {});

}  // namespace dangle
