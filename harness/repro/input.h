// What `repro` and `minimize` were given, told apart by content.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/finding.h"
#include "logs/log.h"

namespace dangle {

constexpr size_t kMaxPasteBytes = size_t{2} << 20;  // A longer text is read as a log only.
constexpr size_t kMaxLogBytes = size_t{512} << 20;

struct Input {
  enum class Form { kPaste, kProgram, kArtifact, kLog };

  Form form = Form::kPaste;
  std::string label;  // For messages: the path, or "standard input".
  std::string name;   // The file's name alone.
  // The file's bytes, with UTF-16 made UTF-8. Empty for a log too long to hold a script.
  std::string text;
  std::optional<CrashLog> log;    // The crash that the text reports, beside any script.
  std::optional<Finding> stored;  // If it was a finding's folder.
  std::vector<fs::path> fuzzers;  // The fuzz targets that an artifact may belong to.
};

// `path` may be "-". `fuzzer`, if not empty, says that this is an input of that fuzz target.
// Throws Error for what is empty, binary or too large.
Input read_input(const std::string& path, const std::string& fuzzer);

}  // namespace dangle
