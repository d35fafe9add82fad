// Sole use of a result folder, with room in it for temporary files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/lock.h"

namespace dangle {

// OUT/.work is TMPDIR meanwhile, so that what a killed run leaves is cleared by the next.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& out);
  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  const fs::path& path() const { return path_; }
  // Where libFuzzer writes. What a killed run left there joins the corpus.
  fs::path new_programs() const { return path_ / "programs"; }

 private:
  FolderLock lock_;
  fs::path path_;
  std::optional<std::string> previous_;
};

// Of the findings in a result folder, sorted.
std::vector<std::string> finding_ids(const fs::path& out);

}  // namespace dangle
