#include "worker/profiles.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "support/error.h"

namespace dangle {
namespace {

constexpr long kDeepestHome = 3;  // Packages between the given one and the one that is meant.

struct Declaration {
  std::string extends, package;
  std::vector<std::string> holds;
};

Declaration read_declaration(const fs::path& file) {
  try {
    const toml::table parsed = toml::parse(read_file(file), file.string());
    const auto profile = parsed["profile"];
    Declaration read{profile["extends"].value_or(""), profile["package"].value_or("")};
    if (const toml::array* holds = profile["holds"].as_array())
      for (const toml::node& module : *holds) read.holds.emplace_back(module.value_or(""));
    return read;
  } catch (const toml::parse_error& error) {
    throw Error(
        fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
  }
}

// The outermost package under `package` that has all of the modules.
std::optional<std::string> package_holding(const std::vector<std::string>& modules,
                                           const std::string& package,
                                           const std::vector<fs::path>& folders) {
  std::deque<std::pair<std::string, fs::path>> waiting;
  for (const fs::path& folder : folders) waiting.emplace_back(package, folder);
  for (; !waiting.empty(); waiting.pop_front()) {
    const auto& [name, folder] = waiting.front();
    const bool descends = std::ranges::count(name.substr(package.size()), '.') < kDeepestHome;
    std::set<std::string> held;
    std::set<fs::path> inner;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string file = entry.path().filename();
      held.insert(file.substr(0, file.find('.')));
      if (descends && entry.is_directory(unreadable)) inner.insert(entry.path());
    }
    if (std::ranges::all_of(modules, [&](const auto& module) { return held.contains(module); }))
      return name;
    for (const fs::path& each : inner)
      waiting.emplace_back(name + "." + each.filename().string(), each);
  }
  return std::nullopt;
}

}  // namespace

Profiles profiles_for(const fs::path& profiles_folder, const std::string& package,
                      const std::vector<fs::path>& folders) {
  std::map<std::string, Declaration> declared;
  for (const fs::directory_entry& entry : fs::directory_iterator(profiles_folder))
    if (fs::exists(entry.path() / kProfileFile))
      declared[entry.path().filename()] = read_declaration(entry.path() / kProfileFile);
  Profiles profiles{.home = package};
  // A profile is considered once the one that it extends applies.
  for (size_t next = 0; next <= profiles.names.size(); ++next) {
    const std::string base = next == 0 ? "" : profiles.names[next - 1];
    for (const auto& [name, profile] : declared) {
      if (profile.extends != base || (!profile.package.empty() && profile.package != package))
        continue;
      if (!profile.holds.empty()) {
        const std::optional<std::string> home = package_holding(profile.holds, package, folders);
        if (!home) continue;
        profiles.home = *home;
      }
      profiles.names.push_back(name);
    }
  }
  return profiles;
}

}  // namespace dangle
