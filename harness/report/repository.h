// Finds the files that a finding names in the checkout that the report is for.
#pragma once

#include <optional>
#include <string>

#include "support/files.h"

namespace dangle {

class Repository {
 public:
  // The nearest folder around the current one that holds .git, or else the current one.
  Repository();

  // The path from the root, if the file is inside it. A relative one starts at the current folder.
  std::optional<fs::path> path_of(const fs::path& file) const;

  // The same for a source file that exists, and that may have been compiled in another checkout.
  std::optional<fs::path> source_named(const fs::path& file) const;

  const fs::path& root() const { return root_; }

 private:
  fs::path root_;
};

}  // namespace dangle
