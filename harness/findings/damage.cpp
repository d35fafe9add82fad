#include "findings/damage.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/terminal.h"

namespace dangle {
namespace {

constexpr const char* kFolder = "damaged";

}  // namespace

void set_aside(const fs::path& out, const Damage& damage) {
  const std::string name = damage.path.filename();
  fs::path kept = out / kFolder / name;
  std::error_code problem;
  for (int copy = 2; fs::exists(kept, problem); ++copy)
    kept.replace_filename(fmt::format("{}.{}", name, copy));
  fs::create_directories(kept.parent_path(), problem);
  if (!problem) fs::rename(damage.path, kept, problem);
  const std::string fate = problem ? "it is left out, and cannot be moved: " + problem.message()
                                   : "it is set aside as " + kept.string();
  fmt::print(stderr, "dangle: {}; {}\n", damage.reason, harmless(fate));
}

std::vector<fs::path> set_aside_in(const fs::path& out) {
  std::error_code absent;
  std::vector<fs::path> kept(fs::directory_iterator(out / kFolder, absent), {});
  std::ranges::sort(kept);
  return kept;
}

}  // namespace dangle
