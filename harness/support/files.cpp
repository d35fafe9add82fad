#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "support/descriptor.h"
#include "support/error.h"

namespace dangle {
namespace {

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int code) {
  throw Error(fmt::format("cannot {} {}: {}", verb, path.string(), std::strerror(code)));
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

void write_file(const fs::path& path, std::string_view content) {
  const fs::path draft =
      path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), gettid());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && file.write_all(content) && rename(draft.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  unlink(draft.c_str());
  fail("write", path, code);
}

void make_folders(const fs::path& path) {
  std::error_code problem;
  fs::create_directories(path, problem);
  if (problem) fail("create the folder", path, problem.value());
}

ScratchFolder::ScratchFolder() {
  const char* base = std::getenv("TMPDIR");
  std::string name = fs::absolute(base && *base ? base : "/tmp") / "dangle-XXXXXX";
  if (!mkdtemp(name.data())) fail("create the temporary folder", name, errno);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace dangle
