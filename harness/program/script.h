// Prints a program as a plain Python script.
#pragma once

#include <span>
#include <string>

#include "program/program.h"

namespace dangle {

// What a script must assert in order to fail, where no detector would stop it.
struct Check {
  enum class Form : uint8_t {
    kNone,
    kReturns,   // The step does not raise.
    kRaises,    // The step raises.
    kEquals,    // The step's value is `python`.
    kSame,      // The step's result is `other`,
    kDistinct,  // or is not.
    kSteady,    // The last line of `python` has the same value after each repeat of the program.
  };
  Form form = Form::kNone;
  int step = 0;
  Var other = kNoVar;
  std::string python;
  std::string message;
};

struct ScriptPlan {
  std::span<const StepState> outcomes;  // Of a run; if empty, every step is taken to return.
  Check check;
  bool with_setup = true;
  bool fast = false;  // Uses the actions' `fast` forms, which need a worker's helpers.
};

std::string print_script(const Catalogue& catalogue, const Program& program,
                         const ScriptPlan& plan = {});

// A Python string literal.
std::string python_string(std::string_view text);

}  // namespace dangle
