// The helper process, as its one client sees it. It starts at the first request, and again after
// each crash.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/protocol.h"

namespace safe_mlir::core {

// Waits for the verdict. Throws std::runtime_error if no helper can be started, or kept alive.
Verdict askHelper(Request request, std::span<const std::string_view> parts, std::string& answer);

// Totals over every helper that this process has had.
struct HelperUsage {
  size_t starts = 0;
  size_t requests = 0;
  double cpuSeconds = 0;
};
HelperUsage helperUsage();

}  // namespace safe_mlir::core
