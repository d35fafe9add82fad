#include "diagnose/surroundings.h"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>

namespace dangle {
namespace {

// An installer lists the files of NAME-VERSION.dist-info in its RECORD.
void find_distribution(const fs::path& file, Surroundings& surroundings) {
  for (fs::path site = file.parent_path(); site.has_relative_path(); site = site.parent_path()) {
    const std::string entry = "\n" + file.lexically_relative(site).string() + ",";
    std::error_code unreadable;
    for (const fs::directory_entry& each : fs::directory_iterator(site, unreadable)) {
      const fs::path record = each.path() / "RECORD";
      if (each.path().extension() != ".dist-info" || !fs::is_regular_file(record, unreadable) ||
          ("\n" + read_file(record)).find(entry) == std::string::npos)
        continue;
      const std::string name = each.path().stem();
      surroundings.distribution = name.substr(0, name.find('-'));
      surroundings.version = name.substr(name.find('-') + 1);
      return;
    }
    if (site.string().ends_with("-packages")) return;
  }
}

size_t shared_start(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

}  // namespace

void place_finding(Finding& finding, const std::vector<CheckedModule>& modules,
                   const std::string& package) {
  utsname system;
  uname(&system);
  finding.package = package;
  finding.environment = {.platform = fmt::format("{} {}, glibc {}", system.sysname, system.machine,
                                                 gnu_get_libc_version()),
                         .dangle = DANGLE_VERSION};
  if (modules.empty()) return;
  std::vector<std::string> names;
  if (const std::optional<Cause>& cause = finding.diagnosis)
    names = {cause->given_by, cause->ended_by, cause->failed_in, cause->handle};
  if (!finding.failure.facts.calls.empty())
    names.push_back(finding.failure.facts.calls.rbegin()->second.entry);
  const auto name =
      std::ranges::find_if(names, [](auto& each) { return each.find('.') != each.npos; });
  const CheckedModule& module =
      *std::ranges::max_element(modules, {}, [&](const CheckedModule& each) {
        return name == names.end() ? 0 : shared_start(each.package() + ".", *name);
      });
  finding.python = module.python;
  if (package.empty()) finding.package = module.package();
  finding.environment.python = module.python_version;
  find_distribution(module.file, finding.environment);
}

}  // namespace dangle
