// Confines a target's interpreter: no network, the home hidden, only a scratch folder writable.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/watchdog.h"
#include "worker/target.h"

namespace dangle {

// Where no method works, kRequire refuses. So does kAuto, unless a profile other than the generic
// one vouches for the package.
enum class SandboxMode { kAuto, kRequire, kOff };

// From the value of --sandbox. Throws Error for any other.
SandboxMode sandbox_mode_named(const std::string& name);

struct IsolationOptions {
  // For scripts that a stranger wrote: take bubblewrap where it works, since it hides more and
  // refuses less. Otherwise Landlock, which starts faster, comes first where it confines signals.
  bool prefer_bubblewrap = false;
  std::optional<uint64_t> memory_megabytes;  // For all the processes of one launch together.
  std::vector<std::string> shared;           // Further paths that may be read.
  std::vector<std::string> variables;        // NAME or NAME=VALUE, for the environment.
};

class Isolation {
 public:
  enum class Method { kNone, kBubblewrap, kLandlock };

  // With kOurs, the process ids that confined code sees are valid outside, as those of a fork
  // server must be. kAny allows a pid namespace.
  enum class Pids { kAny, kOurs };

  // Tries the methods. Throws Error, with the remedy, if none works and `mode` needs one.
  Isolation(Target target, SandboxMode mode, IsolationOptions options = {});

  const Target& target() const { return target_; }
  Method method() const { return method_; }
  const std::string& why_not() const { return why_not_; }  // Empty unless the method is kNone.

  // Rewrites a launch that is otherwise complete. Descriptors 0 to 9 pass through, and its
  // LD_PRELOAD reaches only its command. Whatever the method, the environment is cleaned and a
  // watchdog lasts as long as the Process; the result tells why that killed it. Under bubblewrap,
  // Process::pid() is a wrapper's. Several threads may call this at once.
  std::shared_ptr<const Overrun> confine(Launch& launch, const fs::path& scratch,
                                         Pids pids = Pids::kAny) const;

 private:
  // Each adopts its method if that works, and otherwise says why not.
  std::string try_bubblewrap();
  std::string try_landlock();
  std::string try_method(Method method, const std::string& name);

  void wrap(Launch& launch, const fs::path& scratch, Pids pids) const;
  std::vector<std::string> bubblewrap_command(const fs::path& scratch, const fs::path& folder,
                                              Pids pids) const;

  Target target_;
  IsolationOptions options_;
  Method method_ = Method::kNone;
  std::string why_not_;
  std::string bubblewrap_;
  int landlock_version_ = 0;
  std::vector<fs::path> readable_, landlock_readable_;
};

}  // namespace dangle
