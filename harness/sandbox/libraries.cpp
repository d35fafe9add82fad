#include "sandbox/libraries.h"

#include <elf.h>

#include <cstring>
#include <map>
#include <ranges>

#include "support/elf.h"

namespace dangle {
namespace {

constexpr const char* kLoaderCache = "/etc/ld.so.cache";

// The loader's cache ends with the paths of its libraries, as C strings.
std::multimap<std::string, fs::path> cached_libraries() {
  std::multimap<std::string, fs::path> by_name;
  if (access(kLoaderCache, R_OK) != 0) return by_name;
  const std::string cache = read_file(kLoaderCache);
  for (const auto part : std::views::split(cache, '\0')) {
    const std::string_view text(part.begin(), part.end());
    if (text.starts_with('/')) by_name.emplace(text.substr(text.rfind('/') + 1), text);
  }
  return by_name;
}

void add_folders(std::string_view list, const fs::path& origin, std::set<fs::path>& folders) {
  for (const auto part : std::views::split(list, ':')) {
    std::string folder(part.begin(), part.end());
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(token)) folder.replace(0, token.size(), origin);
    }
    if (folder.starts_with('/')) folders.insert(folder);
  }
}

class Search {
 public:
  // `folders` are those that the libraries which led here search.
  void follow(const fs::path& file, std::set<fs::path> folders) {
    std::error_code missing;
    if (!visited_.insert(fs::canonical(file, missing)).second) return;
    for (const std::string& name : read_needs(file, folders)) {
      std::vector<fs::path> candidates;
      if (name.starts_with('/')) candidates.emplace_back(name);
      for (const fs::path& folder : folders) candidates.push_back(folder / name);
      for (auto [entry, end] = cached_.equal_range(name); entry != end; ++entry) {
        candidates.push_back(entry->second);
      }
      for (const fs::path& candidate : candidates) {
        if (found_.contains(candidate) || ElfFile(candidate).section(".dynamic").empty()) continue;
        found_.insert(candidate);
        follow(candidate, folders);
      }
    }
  }

  const std::set<fs::path>& found() const { return found_; }

 private:
  // Also adds the file's own search path to `folders`.
  static std::vector<std::string> read_needs(const fs::path& file, std::set<fs::path>& folders) {
    const ElfFile elf(file);
    const std::string_view entries = elf.section(".dynamic"), strings = elf.section(".dynstr");
    std::vector<std::string> names;
    for (size_t at = 0; at + sizeof(Elf64_Dyn) <= entries.size(); at += sizeof(Elf64_Dyn)) {
      Elf64_Dyn entry;
      std::memcpy(&entry, entries.data() + at, sizeof entry);
      if (entry.d_un.d_val >= strings.size()) continue;
      std::string_view text = strings.substr(entry.d_un.d_val);
      text = text.substr(0, text.find('\0'));
      if (entry.d_tag == DT_NEEDED) names.emplace_back(text);
      if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
        add_folders(text, file.parent_path(), folders);
      }
    }
    return names;
  }

  const std::multimap<std::string, fs::path> cached_ = cached_libraries();
  std::set<fs::path> visited_, found_;
};

}  // namespace

std::set<fs::path> libraries_needed_by(const std::vector<fs::path>& files,
                                       const Environment& environment) {
  std::set<fs::path> folders;
  if (const auto list = environment.find("LD_LIBRARY_PATH"); list != environment.end()) {
    add_folders(list->second, {}, folders);
  }
  Search search;
  for (const fs::path& file : files) search.follow(file, folders);
  return search.found();
}

}  // namespace dangle
