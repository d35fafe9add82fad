// A libFuzzer target that runs programs on safe_mlir, in a CPython embedded in this process.
#pragma once

#include <string>
#include <vector>

namespace dangle {

// Each target defines this: the words that mark the actions it favours.
std::vector<std::string> target_focus();

}  // namespace dangle
