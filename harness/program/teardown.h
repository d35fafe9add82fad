// Spells out the end of a program, so that a failure there is a failure of one of its steps.
#pragma once

#include "program/program.h"

namespace dangle {

// Adds steps that drop every variable, some types last, and check the live counts on the way. A
// program that exits the interpreter ends there instead.
Program with_teardown(const Catalogue& catalogue, Program program);

}  // namespace dangle
