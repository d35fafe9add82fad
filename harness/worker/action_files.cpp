#include "worker/action_files.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "support/error.h"

namespace dangle {
namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMaxFileBytes = size_t{1} << 20;

enum class Form { kText, kNumber, kTexts, kFlag, kCondition };
using Keys = std::map<std::string_view, Form>;

const Keys kActionKeys = {
    {"name", Form::kText},   {"takes", Form::kTexts},  {"gives", Form::kText},
    {"effect", Form::kText}, {"path", Form::kText},    {"python", Form::kText},
    {"fast", Form::kText},   {"cause", Form::kText},   {"argument", Form::kText},
    {"needs", Form::kTexts}, {"traits", Form::kTexts}, {"weight", Form::kNumber}};
const Keys kTypeKeys = {{"family", Form::kText},
                        {"base", Form::kText},
                        {"variable", Form::kText},
                        {"dropped_last", Form::kFlag}};
const Keys kPromiseKeys = {{"identity", Form::kCondition}, {"guarded", Form::kCondition}};
const Keys kChoiceKeys = {{"name", Form::kText}, {"python", Form::kText}};
const Keys kSetupKeys = {{"python", Form::kText}};

[[noreturn]] void reject(const toml::source_region& where, std::string_view problem) {
  throw Error(fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line, problem));
}

template <typename T>
T& expect(toml::node& node, std::string_view what) {
  if (!node.is<T>()) reject(node.source(), fmt::format("expected {}", what));
  return *node.as<T>();
}

toml::table& check_entry(toml::node& node, const Keys& keys,
                         std::initializer_list<std::string_view> required) {
  auto& entry = expect<toml::table>(node, "a table");
  for (auto&& [key, value] : entry) {
    const auto form = keys.find(key.str());
    if (form == keys.end()) reject(value.source(), fmt::format("unknown key '{}'", key.str()));
    if (form->second == Form::kText) expect<toml::value<std::string>>(value, "a string");
    if (form->second == Form::kFlag || (form->second == Form::kCondition && !value.is_string()))
      expect<toml::value<bool>>(value, "true or false");
    if (form->second == Form::kNumber && !(value.value_or(-1.0) >= 0 && value.value_or(0.0) < 1e6))
      reject(value.source(), "expected a number from 0 to a million");
    if (form->second == Form::kTexts)
      for (toml::node& item : expect<toml::array>(value, "a list of strings"))
        expect<toml::value<std::string>>(item, "a string");
  }
  for (const std::string_view key : required)
    if (!entry.contains(key)) reject(entry.source(), fmt::format("this entry needs '{}'", key));
  return entry;
}

class Merger {
 public:
  void add(const fs::path& file) {
    toml::table parsed;
    try {
      parsed = toml::parse(read_file(file, kMaxFileBytes), file.string());
    } catch (const toml::parse_error& error) {
      reject(error.source(), error.description());
    }
    if (parsed["format"].value_or(kFormat) != kFormat)
      reject(parsed["format"].node()->source(), "this dangle reads action files of format 1");
    for (auto&& [key, section] : parsed)
      if (key != "format" && key != "profile") add_section(std::string(key.str()), section);
  }

  std::string json() const {
    std::ostringstream text;
    text << toml::json_formatter(merged_);
    return text.str();
  }

 private:
  void add_section(const std::string& name, toml::node& section) {
    if (!merged_.contains(name)) reject(section.source(), fmt::format("unknown key '{}'", name));
    if (toml::array* list = merged_[name].as_array()) {
      for (toml::node& item : expect<toml::array>(section, fmt::format("[[{}]]", name)))
        list->push_back(name == "setup" ? check_entry(item, kSetupKeys, {"python"}) : action(item));
      return;
    }
    if (name == "promises") {
      for (auto&& [key, value] : check_entry(section, kPromiseKeys, {}))
        merged_[name].as_table()->insert_or_assign(key, value);
      return;
    }
    for (auto&& [key, value] : expect<toml::table>(section, fmt::format("[{}]", name))) {
      if (name == "types") check_entry(value, kTypeKeys, {});
      if (name == "imports") expect<toml::value<std::string>>(value, "an import statement");
      if (name == "choices") check_choices(value);
      if (!merged_[name].as_table()->insert(key, value).second && name != "imports")
        reject(value.source(), fmt::format("'{}' is already defined in [{}]", key.str(), name));
    }
  }

  static void check_choices(toml::node& node) {
    auto& choices = expect<toml::array>(node, "a list of choices");
    if (choices.empty()) reject(node.source(), "expected at least one choice");
    for (toml::node& choice : choices)
      if (!choice.is_string()) check_entry(choice, kChoiceKeys, {"name", "python"});
  }

  toml::table& action(toml::node& node) {
    toml::table& entry = check_entry(node, kActionKeys, {"name", "python"});
    const toml::source_region& where = entry.source();
    if (!names_.insert(entry["name"].value_or("")).second)
      reject(where, "an action of this name is already defined");
    entry.insert("where", fmt::format("{}:{}", *where.path, where.begin.line));
    return entry;
  }

  toml::table merged_{{"action", toml::array{}},  {"setup", toml::array{}},
                      {"types", toml::table{}},   {"promises", toml::table{}},
                      {"imports", toml::table{}}, {"choices", toml::table{}}};
  std::set<std::string> names_;
};

}  // namespace

std::string load_definitions(const fs::path& profiles_folder, const Profiles& profiles,
                             const std::vector<std::string>& user_files) {
  std::vector<fs::path> files;
  for (const std::string& profile : profiles.names) {
    const size_t first = files.size();
    for (const fs::directory_entry& entry : fs::directory_iterator(profiles_folder / profile))
      if (entry.path().extension() == ".toml") files.push_back(entry.path());
    std::ranges::sort(files.begin() + first, files.end(), {}, [](const fs::path& file) {
      return std::pair(file.filename() != kProfileFile, file);
    });
  }
  files.insert(files.end(), user_files.begin(), user_files.end());
  Merger merger;
  for (const fs::path& file : files) merger.add(file);
  return merger.json();
}

}  // namespace dangle
