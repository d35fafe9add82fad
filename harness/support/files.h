// Whole-file input and output. Every function throws Error with the path and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace dangle {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, size_t max_bytes = size_t{64} << 20);

// Atomic: a reader, or a kill at any moment, sees the old content or the new.
void write_file(const fs::path& path, std::string_view content);

void make_folders(const fs::path& path);

// A private temporary folder, removed with its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace dangle
