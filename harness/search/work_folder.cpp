#include "search/work_folder.h"

#include <algorithm>
#include <cstdlib>

#include "search/corpus.h"

namespace dangle {

WorkFolder::WorkFolder(const fs::path& out) : lock_(out), path_(fs::absolute(out) / ".work") {
  std::error_code ignored;
  if (fs::exists(new_programs())) publish_inputs(new_programs(), out / "corpus");
  fs::remove_all(path_, ignored);
  make_folders(path_);
  if (const char* folder = std::getenv("TMPDIR")) previous_ = folder;
  // LD_PRELOAD and the sanitizers' options cannot quote these.
  if (path_.string().find_first_of(" :\"'") == std::string::npos)
    setenv("TMPDIR", path_.c_str(), 1);
}

WorkFolder::~WorkFolder() {
  if (previous_)
    setenv("TMPDIR", previous_->c_str(), 1);
  else
    unsetenv("TMPDIR");
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> finding_ids(const fs::path& out) {
  std::vector<std::string> ids;
  for (const fs::directory_entry& entry : fs::directory_iterator(out / "findings"))
    if (std::string name = entry.path().filename(); entry.is_directory() && !name.starts_with('.'))
      ids.push_back(std::move(name));
  std::ranges::sort(ids);
  return ids;
}

}  // namespace dangle
