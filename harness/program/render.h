// Fills in an action's Python.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "program/program.h"

namespace dangle {

// Replaces each $name by what `value_of` gives; "$$" is a dollar sign. A value of several lines
// takes the indentation of the line it goes into.
std::string substitute(std::string_view text,
                       const std::function<std::string(std::string_view)>& value_of);

std::string indent(std::string_view lines);

struct Names {
  std::function<std::string(int param)> operand;
  std::string result, body;
};

// With `fast`, it uses the action's fast form, if there is one.
std::string render_step(const Action& action, bool fast, const Step& step, const Names& names);

// The step as a Python function `step(_body, _v, operands...)`, which returns the result. Operands
// are places in the list `_v`, so that the call holds no reference that a script would not.
std::string render_function(const Action& action, const Step& step);

}  // namespace dangle
