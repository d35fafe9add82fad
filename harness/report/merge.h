// Unites the result folders of several runs.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace dangle {

struct Merged {
  size_t folders = 0, findings = 0, corpus_files_added = 0;
  std::vector<std::string> doubts;  // Of the inputs: what is damaged, and what never started.
};

// `out` must hold no results, or be one of the inputs. Every finding and summary is read before
// any is written.
Merged merge_results(const std::vector<fs::path>& inputs, const fs::path& out);

}  // namespace dangle
