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

// The same, and the file is on disk when this returns, so that it outlasts a power cut.
void write_file_durably(const fs::path& path, std::string_view content);

// Waits until a file's content, or a folder's list of names, is on disk.
void sync_to_disk(const fs::path& path);

void make_folders(const fs::path& path);

fs::path temporary_folder();  // TMPDIR, or else /tmp.

// A private temporary folder, removed with its content.
class ScratchFolder {
 public:
  // How the folders' names start. Only this process and its forks use it.
  static const std::string& prefix();

  // Says so, with the remedy, if the temporary folder was full when one of these was made, or
  // removed on account of an error. Otherwise empty.
  static std::string shortage();

  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace dangle
