#include "sandbox/sandbox.h"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include <algorithm>
#include <array>
#include <optional>

#include "sandbox/readable.h"
#include "sandbox/watchdog.h"
#include "support/error.h"
#include "support/terminal.h"

namespace dangle {
namespace {

// What a script keeps of our environment, besides what the target and the detectors have set.
constexpr auto kKept = std::to_array<std::string_view>(
    {"LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME",
     "PYTHONMALLOC", "PYTHONHASHSEED", "PYTHONFAULTHANDLER", "PYTHONUNBUFFERED", "MALLOC_PERTURB_",
     "GLIBC_TUNABLES", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "ASAN_SYMBOLIZER_PATH"});

// The last step before the interpreter, so that nothing else runs with the detectors preloaded.
// Its arguments are the largest file in blocks of 512 bytes, the libraries, and the command.
constexpr const char* kEnter =
    R"(ulimit -f "$1"; [ -z "$2" ] || export LD_PRELOAD="$2"; shift 2; exec "$@")";

// Bubblewrap turns death by signal N into the exit code 128 + N. This turns it back.
constexpr const char* kRelaySignal =
    R"("$@"; code=$?; case $code in 13[2-9]) kill -$((code - 128)) $$;; esac; exit $code)";

void append(std::vector<std::string>& to, std::initializer_list<std::string> words) {
  to.insert(to.end(), words);
}

}  // namespace

Sandbox::Sandbox(Target target, SandboxOptions options)
    : target_(std::move(target)), options_(std::move(options)) {
  if (options_.mode == "off") {
    why_not_ = "--sandbox off was given";
    return;
  }
  bubblewrap_ = find_program("bwrap", current_environment());
  if (bubblewrap_.empty()) {
    why_not_ = "bubblewrap (bwrap) is not installed";
  } else {
    readable_ = readable_paths(target_, options_.shared);
    const ScratchFolder scratch;
    Launch trial{.argv = isolation(scratch.path(), scratch.path()), .environment = {}};
    append(trial.argv, {"/bin/sh", "-c", ":"});
    const Completed done = dangle::run(trial, 30);
    if (done.status == 0) return;
    why_not_ = fmt::format("bubblewrap does not work here ({})", one_line(done.err, 200));
    bubblewrap_.clear();
  }
  if (options_.mode == "require") {
    throw Error(fmt::format("--sandbox require was given, but {}", why_not_));
  }
}

std::string Sandbox::description() const {
  const std::string caps = Watchdog::available()
                               ? "caps on time, memory and output"
                               : "caps on time and output, but on this kernel none on memory";
  if (isolated()) {
    return "Sandbox: bubblewrap (no network, home hidden, only a scratch folder writable), " + caps;
  }
  return fmt::format(
      "NO SANDBOX: {}. The script can reach your files and the network. It has only a scratch "
      "folder, a cleaned environment and {}",
      why_not_, caps);
}

ConfinedResult Sandbox::run(const std::string& source, ScriptOptions options) const {
  std::optional<Watchdog> watchdog;
  options.confine = [&](Launch& launch, const fs::path& scratch) {
    confine(launch, scratch);
    watchdog.emplace(options_.memory_megabytes, scratch);
  };
  ConfinedResult result;
  try {
    static_cast<ScriptResult&>(result) = run_script(target_, source, options);
  } catch (const Error& error) {
    const bool killed = watchdog && !watchdog->stop().empty();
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
  if (watchdog) result.stopped = watchdog->stop();
  if (!result.stopped.empty()) result.failure.reset();
  return result;
}

void Sandbox::confine(Launch& launch, const fs::path& scratch) const {
  const Environment ours = current_environment();
  std::erase_if(launch.environment, [&](const auto& variable) {
    const auto inherited = ours.find(variable.first);
    return inherited != ours.end() && inherited->second == variable.second &&
           std::ranges::find(kKept, variable.first) == kKept.end();
  });
  make_folders(scratch / "home");
  make_folders(scratch / "tmp");
  launch.environment["HOME"] = scratch / "home";
  launch.environment["TMPDIR"] = scratch / "tmp";
  launch.environment["PATH"] = fs::path(target_.python).parent_path().string() + ":/usr/bin:/bin";
  // `pip install --user` puts packages under the real home.
  if (ours.contains("PYTHONUSERBASE") || ours.contains("HOME")) {
    launch.environment["PYTHONUSERBASE"] =
        ours.contains("PYTHONUSERBASE") ? ours.at("PYTHONUSERBASE") : ours.at("HOME") + "/.local";
  }
  for (const std::string& variable : options_.variables) {
    const size_t sign = variable.find('=');
    if (sign != std::string::npos) {
      launch.environment[variable.substr(0, sign)] = variable.substr(sign + 1);
    } else if (ours.contains(variable)) {
      launch.environment[variable] = ours.at(variable);
    }
  }
  if (launch.folder.empty()) launch.folder = scratch;

  std::vector<std::string> argv;
  if (isolated()) {
    argv = isolation(scratch, launch.folder);
    argv.insert(argv.begin(), {"/bin/sh", "-c", kRelaySignal, "sh"});
  }
  append(argv, {"/bin/sh", "-c", kEnter, "sh", std::to_string(Watchdog::kMaxFileMegabytes * 2048),
                launch.environment["LD_PRELOAD"]});
  launch.environment.erase("LD_PRELOAD");
  launch.argv.insert(launch.argv.begin(), argv.begin(), argv.end());
}

std::vector<std::string> Sandbox::isolation(const fs::path& scratch, const fs::path& folder) const {
  make_folders(scratch / "tmp");
  make_folders(scratch / "shm");
  std::vector<std::string> argv{bubblewrap_};
  append(argv, {"--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"});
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
