#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>

#include "support/descriptor.h"
#include "support/error.h"

namespace dangle {
namespace {

// A detector that cannot write its report looks like one that saw nothing.
constexpr uint64_t kLeastFreeBytes = 1 << 20, kLeastFreeFiles = 16;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int code) {
  throw Error(fmt::format("cannot {} {}: {}", verb, path.string(), std::strerror(code)));
}

// Kept, because the space is free again by the time that an error is shown.
std::mutex full_folder_mutex;
std::string full_folder;

bool has_room(const fs::path& folder) {
  struct statvfs space{};
  if (statvfs(folder.c_str(), &space) != 0) return true;
  // A file system without a fixed size, or without a fixed number of files, gives a total of 0.
  const bool is_root = geteuid() == 0;
  const uint64_t free_bytes = (is_root ? space.f_bfree : space.f_bavail) * space.f_frsize;
  return (space.f_blocks == 0 || free_bytes >= kLeastFreeBytes) &&
         (space.f_files == 0 || space.f_favail >= kLeastFreeFiles);
}

bool is_full(const fs::path& folder) {
  if (has_room(folder)) return false;
  const std::lock_guard lock(full_folder_mutex);
  full_folder = folder;
  return true;
}

// Some file systems cannot sync, and say so with EINVAL.
bool synced(const Descriptor& file) { return fsync(file.get()) == 0 || errno == EINVAL; }

void replace(const fs::path& path, std::string_view content, bool durably) {
  const fs::path draft =
      path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), gettid());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && file.write_all(content) && (!durably || synced(file)) &&
      rename(draft.c_str(), path.c_str()) == 0)
    return;
  const int code = errno;
  unlink(draft.c_str());
  fail("write", path, code);
}

}  // namespace

std::string read_file(const fs::path& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("read", path, errno);
  std::string content;
  std::array<char, 1 << 16> chunk;
  while (const ssize_t size = read(file.get(), chunk.data(), chunk.size())) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) fail("read", path, errno);
    content.append(chunk.data(), size);
    if (content.size() > max_bytes)
      throw Error(fmt::format("{} is over the limit of {} bytes", path.string(), max_bytes));
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) { replace(path, content, false); }

void write_file_durably(const fs::path& path, std::string_view content) {
  replace(path, content, true);
  sync_to_disk(fs::absolute(path).parent_path());
}

void sync_to_disk(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || !synced(file)) fail("write", path, errno);
}

void make_folders(const fs::path& path) {
  std::error_code problem;
  fs::create_directories(path, problem);
  if (problem) fail("create the folder", path, problem.value());
}

fs::path temporary_folder() {
  const char* base = std::getenv("TMPDIR");
  return fs::absolute(base && *base ? base : "/tmp");
}

const std::string& ScratchFolder::prefix() {
  static const std::string prefix = fmt::format("dangle-{:08x}-", std::random_device()());
  return prefix;
}

std::string ScratchFolder::shortage() {
  const std::lock_guard lock(full_folder_mutex);
  if (full_folder.empty()) return "";
  return fmt::format("The temporary folder {} is full: free some space, or set TMPDIR",
                     full_folder);
}

ScratchFolder::ScratchFolder() {
  const fs::path base = temporary_folder();
  std::string name = base / (prefix() + "XXXXXX");
  if (is_full(base)) throw Error("cannot create a folder for temporary files");
  if (!mkdtemp(name.data()))
    throw Error(fmt::format("cannot use the temporary folder {}: {}; set TMPDIR to another",
                            base.string(), std::strerror(errno)));
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  if (std::uncaught_exceptions() > 0) is_full(path_.parent_path());
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace dangle
