#include "report/repository.h"

namespace dangle {

Repository::Repository() : root_(fs::current_path()) {
  std::error_code unreadable;
  for (fs::path folder = root_; folder.has_relative_path(); folder = folder.parent_path()) {
    if (!fs::exists(folder / ".git", unreadable)) continue;
    root_ = folder;
    return;
  }
}

std::optional<fs::path> Repository::path_of(const fs::path& file) const {
  std::error_code problem;
  fs::path inside = fs::weakly_canonical(fs::absolute(file), problem).lexically_relative(root_);
  if (problem || inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside;
}

std::optional<fs::path> Repository::source_named(const fs::path& file) const {
  std::error_code unreadable;
  if (fs::is_regular_file(file, unreadable)) return path_of(file);
  // The longest end of the path that exists here. A bare name could be any file's.
  const fs::path whole = file.lexically_normal().relative_path();
  for (auto start = whole.begin(); start != whole.end(); ++start) {
    fs::path end;
    for (auto part = start; part != whole.end(); ++part) end /= *part;
    if ((start == whole.begin() || end.has_parent_path()) &&
        fs::is_regular_file(root_ / end, unreadable))
      return path_of(root_ / end);
  }
  return std::nullopt;
}

}  // namespace dangle
