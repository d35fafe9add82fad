// Measures MLIR text before MLIR's recursive parser sees it.
#pragma once

#include <cstddef>
#include <set>
#include <string_view>

namespace safe_mlir::core {

struct TextFacts {
  size_t depth = 0;  // An upper bound on how deeply it nests.
  // The part before the dot or the `<` of every such name: the dialects that it may use.
  std::set<std::string_view> prefixes;
  // Whether it has anything but operations, and the simplest builtin types and attributes.
  bool isIntricate = false;
};
// Throws std::invalid_argument if parsing `text`, or printing the result, would pass a limit.
TextFacts checkText(std::string_view text);

}  // namespace safe_mlir::core
