#include "sandbox/variables.h"

#include <algorithm>
#include <array>

#include "sandbox/readable.h"

namespace dangle {
namespace {

constexpr auto kKept = std::to_array<std::string_view>(
    {"LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME",
     "PYTHONMALLOC", "PYTHONHASHSEED", "PYTHONFAULTHANDLER", "PYTHONUNBUFFERED", "MALLOC_PERTURB_",
     "GLIBC_TUNABLES", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "ASAN_SYMBOLIZER_PATH",
     "OPENBLAS_NUM_THREADS", "PYTHON_GIL"});

// The detectors' own settings can equal ours, if this dangle was started by another.
bool is_kept(std::string_view name) {
  return name.starts_with("DANGLE_") || std::ranges::find(kKept, name) != kKept.end();
}

}  // namespace

void clean_environment(Environment& environment, const Target& target, const fs::path& scratch,
                       const std::vector<std::string>& passed) {
  const Environment ours = current_environment();
  std::erase_if(environment, [&](const auto& variable) {
    const auto inherited = ours.find(variable.first);
    return inherited != ours.end() && inherited->second == variable.second &&
           !is_kept(variable.first) && !target.environment.contains(variable.first);
  });
  make_folders(scratch / "home");
  make_folders(scratch / "tmp");
  environment["HOME"] = scratch / "home";
  environment["TMPDIR"] = scratch / "tmp";
  environment["PATH"] = without_dot_dots(target.python).parent_path().string() + ":/usr/bin:/bin";
  // `pip install --user` puts packages under the real home.
  if (ours.contains("PYTHONUSERBASE") || ours.contains("HOME")) {
    environment["PYTHONUSERBASE"] =
        ours.contains("PYTHONUSERBASE") ? ours.at("PYTHONUSERBASE") : ours.at("HOME") + "/.local";
  }
  for (const std::string& variable : passed) {
    const size_t sign = variable.find('=');
    if (sign != std::string::npos) {
      environment[variable.substr(0, sign)] = variable.substr(sign + 1);
    } else if (ours.contains(variable)) {
      environment[variable] = ours.at(variable);
    }
  }
}

}  // namespace dangle
