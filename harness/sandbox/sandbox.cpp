#include "sandbox/sandbox.h"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "support/error.h"
#include "support/terminal.h"

namespace dangle {

Sandbox::Sandbox(Target target, const SandboxOptions& options)
    : isolation_(std::move(target), sandbox_mode_named(options.mode),
                 {.prefer_bubblewrap = true,
                  .memory_megabytes = options.memory_megabytes,
                  .shared = options.shared,
                  .variables = options.variables}) {}

std::string Sandbox::description() const {
  const std::string caps =
      Watchdog::available()
          ? "caps on time, memory and output"
          : "caps on time and output, but on this kernel none on processes or their memory";
  if (isolated()) {
    return fmt::format(
        "Sandbox: {} (no network, home hidden, only a scratch folder writable), {}",
        isolation_.method() == Isolation::Method::kBubblewrap ? "bubblewrap" : "Landlock", caps);
  }
  return fmt::format(
      "NO SANDBOX: {}. The script can reach your files and the network. It has only a scratch "
      "folder, a cleaned environment and {}",
      isolation_.why_not(), caps);
}

ConfinedResult Sandbox::run(const std::string& source, ScriptOptions options) const {
  std::shared_ptr<const Overrun> overrun;
  options.confine = [&](Launch& launch, const fs::path& scratch) {
    overrun = isolation_.confine(launch, scratch);
  };
  ConfinedResult result;
  try {
    static_cast<ScriptResult&>(result) = run_script(target(), source, options);
  } catch (const Error& error) {
    const bool killed = overrun && !overrun->reason().empty();
    if (!killed && !isolated()) throw;
    if (!killed) {
      throw Error(fmt::format("{}\nIf the sandbox hides a file that it needs, give --share PATH",
                              harmless(error.what())));
    }
  }
  static std::set<std::string> said;
  static std::mutex saying;
  for (const std::string& why : result.degraded) {
    const std::lock_guard lock(saying);
    if (said.insert(why).second) fmt::print(stderr, "degraded: {}\n", one_line(why));
  }
  if (const std::lock_guard lock(saying);
      !result.limits.empty() && said.insert(result.limits).second)
    fmt::print(stderr, "{}\n", one_line(result.limits));
  if (overrun) result.stopped = overrun->reason();
  if (!result.stopped.empty()) result.failure.reset();
  return result;
}

}  // namespace dangle
