#include "worker/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "support/error.h"
#include "support/home.h"
#include "worker/sanitizer.h"

namespace dangle {
namespace {

constexpr double kImportProbeSeconds = 60;
constexpr std::string_view kMark = "dangle-probe\n";

// Prints the mark, the version, the module path, how far the search got, and the package's folders.
// It follows the text of dangle_versions.py, and runs none of the package's code.
constexpr const char* kProbe = R"(
import sys
def say(text): sys.stdout.write(text + "\n")
say("dangle-probe")
say("%d.%d.%d" % sys.version_info[:3])
if REFUSAL:
    say(REFUSAL)
    sys.exit()
if sys.path and not sys.path[0]: del sys.path[0]
say("path " + ":".join(sys.path))
def find(name, folders):
    for finder in sys.meta_path:
        spec = hasattr(finder, "find_spec") and finder.find_spec(name, folders)
        if spec: return spec
parts, folders = [part for part in sys.argv[1].split(".") if part], None
for count in range(1, len(parts) + 1):
    name = ".".join(parts[:count])
    spec = find(name, folders)
    if not spec:
        say("missing")
        sys.exit()
    if spec.submodule_search_locations is None:  # Any further names are its attributes.
        folders = [spec.origin] if spec.has_location else []
        break
    folders = list(spec.submodule_search_locations)
    sys.modules.setdefault(name, type(sys)(name)).__path__ = folders
say("found")
for folder in folders or []: say(folder)
)";

struct ImportProbe {
  std::string version, outcome;
  std::vector<fs::path> folders, module_path;
};

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator))
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  return parts;
}

ImportProbe probe(const Target& target) {
  const std::string code = read_file(package_folder() / "hook/dangle_versions.py") + kProbe;
  Launch launch{.argv = {target.python, "-c", code, target.package}};
  for (const auto& [name, value] : target.environment) launch.environment[name] = value;
  const Completed done = run(launch, kImportProbeSeconds, {}, 1 << 16);
  const size_t mark = done.out.starts_with(kMark) ? 0 : done.out.find(fmt::format("\n{}", kMark));
  const auto lines = split(mark == std::string::npos ? "" : done.out.substr(mark), '\n');
  if (done.status != 0 || lines.size() < 3 || !std::isdigit(lines[1][0])) {
    const auto complaint = split(done.err, '\n');
    throw NoSuchTarget(fmt::format(
        "{} is not a working Python interpreter{}; give --python the path of one, such as "
        "ENV/bin/python",
        target.python, complaint.empty() ? "" : " (" + complaint.back().substr(0, 200) + ")"));
  }
  if (lines.size() == 3) throw Error(fmt::format("{} is {}", target.python, lines[2]));
  const std::vector<std::string> path = split(std::string_view(lines[2]).substr(5), ':');
  return {lines[1], lines[3], {lines.begin() + 4, lines.end()}, {path.begin(), path.end()}};
}

bool is_module_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') && !name.ends_with('.') &&
         name.find("..") == std::string::npos && std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) || c == '_' || c == '.' || c > 127;
         });
}

}  // namespace

Target open_target(const std::string& python, const std::string& package) {
  if (!package.empty() && !is_module_name(package))
    throw Error(fmt::format(
        "'{}' is not a package name; give --package the name that you import, such as numpy.random",
        package));
  Environment ours = current_environment();
  const std::string wanted = python.empty() ? own_python() : python;
  Target target{
      .python = find_program(wanted, ours), .package = package, .checks_all = package.empty()};
  if (target.python.empty() || fs::is_directory(target.python))
    throw NoSuchTarget(
        fmt::format("there is no Python interpreter at {}; give --python the path of one, such as "
                    "ENV/bin/python",
                    wanted));
  // Scripts run in other folders, where a relative entry would name something else.
  for (const std::string& entry : split(ours["PYTHONPATH"], ':') | std::views::reverse)
    prepend_path(target.environment, "PYTHONPATH", fs::absolute(entry));

  ImportProbe found = probe(target);
  std::error_code ignored;
  // A build tree has its packages beside dangle's own.
  if (found.outcome == "missing" && fs::is_directory(package_folder().parent_path() / package) &&
      fs::equivalent(target.python, own_python(), ignored)) {
    prepend_path(target.environment, "PYTHONPATH", package_folder().parent_path());
    found = probe(target);
    target.is_bundled = true;
  }
  if (found.outcome == "missing")
    throw NoSuchTarget(fmt::format(
        "{} has no package {}; install it there, or name another with --python or --package",
        target.python, package));
  target.python_version = found.version;
  target.module_path = found.module_path;
  target.folders = found.folders;
  target.profiles = profiles_for(package_folder() / "profiles", package, found.folders);
  target.asan_runtime = asan_runtime_for(found.folders);
  return target;
}

Target open_any(const std::string& python, const std::string& likely_package) {
  try {
    Target target = open_target(python, likely_package);
    target.checks_all = true;
    std::error_code ignored;
    if (!target.is_bundled || fs::equivalent(fs::path(target.python).parent_path(),
                                             fs::path(own_python()).parent_path(), ignored))
      return target;
  } catch (const NoSuchTarget&) {  // NOLINT(bugprone-empty-catch): it is tried again below.
  }
  return open_target(python, "");
}

Environment environment_for(const Target& target) {
  Environment environment = current_environment();
  for (const auto& [name, value] : target.environment) environment[name] = value;
  return environment;
}

}  // namespace dangle
