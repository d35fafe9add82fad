// What becomes of a stored file that cannot be read, such as one that a full disk cut short.
#pragma once

#include <string>
#include <vector>

#include "support/error.h"
#include "support/files.h"

namespace dangle {

// The fault is in the file's content. A newer format, or a file that cannot be opened, is an Error.
struct DamagedFile : Error {
  using Error::Error;
};

struct Damage {
  fs::path path;       // summary.json, or the whole folder of a finding.
  std::string reason;  // Names the file.
};

// Moves it into OUT/damaged, under a name that is free, and says so on standard error.
void set_aside(const fs::path& out, const Damage& damage);

// What is in OUT/damaged, sorted.
std::vector<fs::path> set_aside_in(const fs::path& out);

}  // namespace dangle
