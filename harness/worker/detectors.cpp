#include "worker/detectors.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/home.h"
#include "worker/sanitizer.h"

namespace dangle {
namespace {

constexpr const char* kAsanOptions =
    "detect_leaks=0:max_free_fill_size=4096:allow_user_poisoning=0:handle_abort=1:handle_sigill=1:"
    "allocator_may_return_null=1:print_legend=0:detect_stack_use_after_return=0";
constexpr const char* kAsanReuse = "quarantine_size_mb=0:thread_local_quarantine_size_kb=0";
// The C library's per-thread cache hands back the last freed block first, but holds only seven.
constexpr const char* kLibcReuse = "glibc.malloc.tcache_count=60000";

std::string name_of(Collect collect) {
  return collect == Collect::kOff ? "off" : collect == Collect::kOften ? "often" : "always";
}

// LD_PRELOAD cannot quote a space or a colon, so such a path is reached through a link.
std::string preloadable(const fs::path& library, const fs::path& reports) {
  if (!fs::exists(library))
    throw Error(fmt::format("{} is missing; build or install dangle again", library.string()));
  const auto is_plain = [](const fs::path& path) {
    return path.string().find_first_of(" :") == std::string::npos;
  };
  if (is_plain(library)) return library;
  static const ScratchFolder links;
  const fs::path link = (is_plain(reports) ? reports : links.path()) / library.filename();
  if (!is_plain(link))
    throw Error("both dangle's folder and TMPDIR have a space or a colon; set TMPDIR to another");
  std::error_code exists_already;
  fs::create_symlink(library, link, exists_already);
  return link;
}

void arm_asan(Environment& environment, const Target& target, Memory memory, bool symbolize,
              const fs::path& reports) {
  // ASan can intercept C++ exceptions only if libstdc++ is loaded when it starts.
  prepend_path(environment, "LD_PRELOAD", "libstdc++.so.6");
  prepend_path(environment, "LD_PRELOAD", preloadable(target.asan_runtime, reports));
  environment["PYTHONMALLOC"] = "malloc";
  const std::string common =
      fmt::format("symbolize={:d}:log_path=\"{}\"", symbolize, (reports / "sanitizer").string());
  std::string& options = environment["ASAN_OPTIONS"];
  options = fmt::format("{}:{}:{}:{}", kAsanOptions, options, common,
                        memory == Memory::kReuse ? kAsanReuse : "");
  environment["UBSAN_OPTIONS"] += ":print_stacktrace=1:" + common;
  const std::string symbolizer = symbolize ? symbolizer_for(target.asan_runtime) : "";
  if (!symbolizer.empty()) environment.emplace("ASAN_SYMBOLIZER_PATH", symbolizer);
}

void arm(Environment& environment, const Target& target, Memory memory, bool symbolize,
         const fs::path& reports) {
  make_folders(reports);
  for (const auto& [name, value] : target.environment) environment[name] = value;
  // Left by a dangle that runs this one.
  for (const char* name :
       {"DANGLE_GUARD", "DANGLE_WATCH", "DANGLE_HOOK", "DANGLE_SWITCH", "DANGLE_NO_STACKS"})
    environment.erase(name);
  const bool asan = !target.asan_runtime.empty();
  const std::string library = preloadable(
      package_folder() / "native" / (asan ? "libdangle_asan_lines.so" : "libdangle_fence.so"),
      reports);
  prepend_path(environment, "LD_PRELOAD", library);
  environment["DANGLE_LIBRARY"] = library;
  environment["DANGLE_REPORTS"] = fs::absolute(reports);
  if (asan) {
    arm_asan(environment, target, memory, symbolize, fs::absolute(reports));
  } else if (memory == Memory::kGuard) {
    environment["DANGLE_GUARD"] = "1";
  } else if (memory == Memory::kReuse) {
    prepend_path(environment, "GLIBC_TUNABLES", kLibcReuse);
  }
}

}  // namespace

std::string name_of(const Detectors& detectors, const Target& target) {
  const bool asan = !target.asan_runtime.empty();
  const std::string memory = detectors.memory == Memory::kPlain   ? "plain"
                             : detectors.memory == Memory::kReuse ? "reuse"
                             : asan                               ? "asan"
                                                                  : "fence";
  return detectors.collect == Collect::kOff ? memory
                                            : memory + ", gc " + name_of(detectors.collect);
}

void spare_stacks(Environment& environment) { environment["DANGLE_NO_STACKS"] = "1"; }

void arm_worker(Environment& environment, const Target& target, Memory memory,
                const fs::path& reports) {
  arm(environment, target, memory, false, reports);
  environment["DANGLE_WATCH"] = "1";
  if (memory == Memory::kGuard) environment["PYTHONMALLOC"] = "malloc";
}

void arm_program(Environment& environment, const Target& target, const Hook& hook,
                 const fs::path& reports) {
  arm(environment, target, hook.detectors.memory, hook.symbolize, reports);
  environment["DANGLE_HOOK"] = package_folder() / "hook";  // For fence/module_path.cpp.
  prepend_path(environment, "PYTHONPATH", environment["DANGLE_HOOK"]);
  environment.erase("PYTEST_CURRENT_TEST");  // A test that runs dangle is not one of the program's.
  environment["DANGLE_PACKAGE"] = target.checks_all ? "" : target.package;
  environment["DANGLE_GC"] = name_of(hook.detectors.collect);
  environment["DANGLE_COVER"] = hook.fence_everything ? "all" : "native";
  if (hook.fence_everything && hook.detectors.memory == Memory::kGuard)
    environment["PYTHONMALLOC"] = "malloc";
}

}  // namespace dangle
