// One step of a program.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dangle {

using ActionId = int;
using Var = int16_t;
constexpr Var kNoVar = -1;
constexpr size_t kMaxParams = 8;

// Plain data, so that it can go through shared memory.
struct Step {
  ActionId action = 0;
  Var result = kNoVar;
  bool inside = false;                     // Runs in the body of the last step that is not inside.
  std::array<int16_t, kMaxParams> args{};  // For each parameter, a variable or a choice.

  bool operator==(const Step&) const = default;
};

}  // namespace dangle
