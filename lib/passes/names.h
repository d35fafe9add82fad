// The names of passes: which are the caller's, which are refused, and which a text mentions.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/node.h"

namespace safe_mlir::passes {

// The body of a pass. It returns whether it succeeded; what it throws comes out of run().
using Callback = std::function<bool(const core::NodeRef& op)>;

// Never destroyed, because MLIR's registry points into it.
std::map<std::string, Callback, std::less<>>& registeredCallbacks();

// Throws std::invalid_argument unless `name` could be that of a pass or an operation.
void requireName(std::string_view name, const char* what);

// What a pipeline's text names, counting its options, which can hold further pipelines.
struct Mentions {
  std::string names;  // Each is followed by a space.
  bool native = false;
  bool callback = false;
  bool specialised = false;  // One of MLIR's, other than the general clean-ups.
  bool interpreter = false;
  bool inliner = false;

  void add(const Mentions& other);
};
// Throws std::invalid_argument if it names a pass that is not available.
Mentions scan(std::string_view text);

// Throws core::Failure if a pass that is mentioned would read uninitialised memory on `op`, which
// can pass a rehearsal by luck.
void requireSuitable(const Mentions& mentions, MlirOperation op);

// Readies the context for the transform and PDL operations in `script`, which name operations and
// passes in strings. Throws std::invalid_argument if one names a pass that it may not run,
// and as requireSuitable does for `payload`.
void admitScript(const core::NodeRef& script, MlirOperation payload);

}  // namespace safe_mlir::passes
