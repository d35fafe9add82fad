#include "sandbox/isolation.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "sandbox/launcher/landlock.h"
#include "sandbox/readable.h"
#include "sandbox/variables.h"
#include "support/error.h"
#include "support/home.h"
#include "support/terminal.h"

namespace dangle {
namespace {

constexpr double kTrialSeconds = 30;

// Bubblewrap turns death by signal N into the exit code 128 + N. This turns it back.
constexpr const char* kRelaySignal =
    R"("$@"; code=$?; case $code in 13[1-9]|14[1-3]|15[239]) kill -$((code - 128)) $$;; esac; )"
    R"(exit $code)";

// What bubblewrap makes afresh. Landlock keeps the private entries of other processes closed.
constexpr auto kKernelFiles =
    std::to_array<const char*>({"/proc", "/dev/zero", "/dev/random", "/dev/urandom"});

void append(std::vector<std::string>& to, std::initializer_list<std::string> words) {
  to.insert(to.end(), words);
}

fs::path launcher() { return package_folder() / "native" / "dangle-confine"; }

bool has_own_profile(const Target& target) { return target.profiles.names.size() > 1; }

}  // namespace

SandboxMode sandbox_mode_named(const std::string& name) {
  if (name == "auto") return SandboxMode::kAuto;
  if (name == "require") return SandboxMode::kRequire;
  if (name == "off") return SandboxMode::kOff;
  throw Error(fmt::format("--sandbox must be auto, require or off, not '{}'", name));
}

Isolation::Isolation(Target target, SandboxMode mode, IsolationOptions options)
    : target_(std::move(target)), options_(std::move(options)) {
  if (!fs::exists(launcher())) {
    throw Error(fmt::format("{} is missing; build or install dangle again", launcher().string()));
  }
  if (mode == SandboxMode::kOff) {
    why_not_ = "--sandbox off was given";
    return;
  }
  readable_ = readable_paths(target_, options_.shared);
  const bool landlock_first = !options_.prefer_bubblewrap && landlock_version() >= kLandlockSignals;
  const std::string first = landlock_first ? try_landlock() : try_bubblewrap();
  if (method_ != Method::kNone) return;
  const std::string second = landlock_first ? try_bubblewrap() : try_landlock();
  if (method_ != Method::kNone) return;

  why_not_ = fmt::format("{}, and {}", first, second);
  if (mode == SandboxMode::kAuto && has_own_profile(target_)) return;
  throw Error(fmt::format(
      "{}, but {}. Install bubblewrap and let it make user namespaces, or use Linux 5.13 or later "
      "with Landlock on (in a container, its seccomp profile must allow the landlock_* calls). To "
      "let the code reach your files and the network instead, give --sandbox off",
      mode == SandboxMode::kRequire ? "--sandbox require was given"
      : target_.package.empty()     ? "the script must run in a sandbox"
                                    : target_.package + " must run in a sandbox",
      why_not_));
}

std::string Isolation::try_bubblewrap() {
  bubblewrap_ = find_program("bwrap", current_environment());
  if (bubblewrap_.empty()) return "bubblewrap (bwrap) is not installed";
  return try_method(Method::kBubblewrap, "bubblewrap");
}

std::string Isolation::try_landlock() {
  landlock_version_ = landlock_version();
  if (landlock_version_ < 1) {
    return fmt::format("Landlock is not available ({})", std::strerror(errno));
  }
  landlock_readable_ = around_home(readable_);
  return try_method(Method::kLandlock, "Landlock");
}

std::string Isolation::try_method(Method method, const std::string& name) {
  const ScratchFolder scratch;
  Launch trial{.environment = {}, .folder = scratch.path()};
  method_ = method;
  wrap(trial, scratch.path(), Pids::kAny);
  const Completed done = run(trial, kTrialSeconds);
  if (done.status == 0) return "";
  method_ = Method::kNone;
  return fmt::format("{} does not work here ({})", name, one_line(done.err, 200));
}

std::shared_ptr<const Overrun> Isolation::confine(Launch& launch, const fs::path& scratch,
                                                  Pids pids) const {
  clean_environment(launch.environment, target_, scratch, options_.variables);
  if (launch.folder.empty()) launch.folder = scratch;
  launch.argv.at(0) = without_dot_dots(launch.argv.at(0));
  wrap(launch, scratch, pids);
  auto overrun = std::make_shared<Overrun>();
  launch.companion = [overrun, scratch, memory = options_.memory_megabytes](pid_t leader) {
    return std::make_shared<Watchdog>(leader, memory, scratch, overrun);
  };
  return overrun;
}

void Isolation::wrap(Launch& launch, const fs::path& scratch, Pids pids) const {
  std::vector<std::string> argv;
  if (method_ == Method::kBubblewrap) argv = bubblewrap_command(scratch, launch.folder, pids);
  append(argv, {launcher(), "--file-bytes", std::to_string(Watchdog::kMaxFileMegabytes << 20)});
  if (const auto preload = launch.environment.extract("LD_PRELOAD")) {
    append(argv, {"--preload", preload.mapped()});
  }
  if (method_ == Method::kLandlock) {
    append(argv, {"--landlock", std::to_string(landlock_version_)});
    append(argv, {"--write", scratch, "--write", "/dev/null"});
    for (const char* const path : kKernelFiles) append(argv, {"--read", path});
    for (const fs::path& path : landlock_readable_) append(argv, {"--read", path});
  } else if (method_ == Method::kBubblewrap && pids == Pids::kOurs) {
    append(argv, {"--landlock", "0"});  // The filter alone, in place of a pid namespace.
  }
  argv.emplace_back("--");
  launch.argv.insert(launch.argv.begin(), argv.begin(), argv.end());
}

std::vector<std::string> Isolation::bubblewrap_command(const fs::path& scratch,
                                                       const fs::path& folder, Pids pids) const {
  make_folders(scratch / "tmp");
  make_folders(scratch / "shm");
  std::vector<std::string> argv{"/bin/sh", "-c", kRelaySignal, "sh", bubblewrap_};
  if (pids == Pids::kAny) {
    append(argv, {"--unshare-all", "--as-pid-1", "--new-session"});
  } else {
    // The user namespace is what forbids tracing a process outside, so here it is not optional.
    append(argv, {"--unshare-user", "--unshare-ipc", "--unshare-net", "--unshare-uts"});
  }
  append(argv, {"--cap-drop", "ALL", "--die-with-parent"});
  // Writable by root otherwise: /proc/sys.
  append(argv, {"--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"});
  append(argv, {"--bind", scratch / "tmp", "/tmp", "--bind", scratch / "shm", "/dev/shm"});
  const fs::path home = home_folder();
  for (const fs::path& path : readable_) {
    append(argv, {"--ro-bind", path, path});
    if (home != path && is_within(home, path)) append(argv, {"--tmpfs", home});
  }
  append(argv, {"--bind", scratch, scratch, "--remount-ro", "/dev", "--remount-ro", "/"});
  append(argv, {"--chdir", folder, "--"});
  return argv;
}

}  // namespace dangle
