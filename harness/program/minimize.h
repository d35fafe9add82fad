// Shrinks a program while a predicate holds.
#pragma once

#include <functional>

#include "program/program.h"

namespace dangle {

// The predicate holds for `program`, and only ever sees well-typed programs.
Program minimize(const Catalogue& catalogue, Program program,
                 const std::function<bool(const Program&)>& still_fails);

}  // namespace dangle
