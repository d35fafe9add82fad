#include "stress/checks.h"

#include <fmt/format.h>

#include <set>
#include <sstream>

namespace dangle {
namespace {

constexpr size_t kMostTestsNamed = 5;

std::set<std::string> lines_of_note(const fs::path& reports, const std::string& name) {
  std::set<std::string> lines;
  std::istringstream note(read_note(reports, name));
  for (std::string line; std::getline(note, line);) lines.insert(line);
  return lines;
}

void describe_release(const fs::path& reports, std::vector<std::string>& lines) {
  const size_t files = lines_of_note(reports, "released-files").size();
  lines.push_back(files == 0 ? "no variable was released early: no file of yours was loaded"
                             : fmt::format("released variables early in {} {}", files,
                                           files == 1 ? "file" : "files"));
  const std::set<std::string> spoiled = lines_of_note(reports, "spoiled-tests");
  if (spoiled.empty()) return;
  lines.push_back(fmt::format(
      "{} {} failed in an ordinary way with early release, and passed without:", spoiled.size(),
      spoiled.size() == 1 ? "test" : "tests"));
  size_t named = 0;
  for (const std::string& test : spoiled)
    if (named++ < kMostTestsNamed) lines.push_back("  " + one_line(test));
  if (named > kMostTestsNamed)
    lines.push_back(fmt::format("  and {} more", named - kMostTestsNamed));
}

}  // namespace

Checks checks_made(const StressOptions& options, const fs::path& reports) {
  std::set<std::string> packages;
  for (const CheckedModule& module : checked_modules(reports))
    packages.insert(module.name.substr(0, module.name.find('.')));
  Checks checks{.any = !packages.empty()};
  for (const std::string& reason : degradations(reports))
    checks.lines.push_back("degraded: " + one_line(reason));
  if (fs::exists(reports / "refused")) {
    checks.problem = one_line(read_note(reports, "refused"), 2000);
  } else if (fs::exists(reports / "unarmed")) {
    checks.any = false;
    checks.problem =
        "the detector missed a planted use-after-free, so a clean run would mean nothing";
  } else if (checks.any) {
    checks.lines.push_back(one_line(
        fmt::format("checked the extension modules of {}", fmt::join(packages, ", ")), 2000));
  } else {
    const std::string nothing = fmt::format(
        "nothing was checked: no process was seen to import an extension module{}. Check {}that "
        "the command keeps its environment and does not use python -I, -E or -S",
        options.package.empty() ? "" : " of " + options.package,
        options.package.empty() ? "" : "--package, and ");
    if (options.package.empty())
      checks.lines.push_back(nothing);
    else
      checks.problem = nothing;
  }
  for (const std::string& limit : lines_of_note(reports, "limits"))
    checks.lines.push_back(one_line(limit, 2000));
  if (const double share = least_share_fenced(reports); share < 1)
    checks.lines.push_back(
        fmt::format("to keep its speed, the fence gave a page to {:.2g}% of the lasting blocks, "
                    "those of new lines first; --fence all gives every one a page",
                    100 * share));
  if (options.releases_early) describe_release(reports, checks.lines);
  return checks;
}

}  // namespace dangle
