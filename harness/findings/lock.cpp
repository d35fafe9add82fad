#include "findings/lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "support/error.h"

namespace dangle {
namespace {

// The children of a writer that was just killed may need a moment to follow it.
constexpr int kAttempts = 25;
constexpr std::chrono::milliseconds kPause{20};

template <typename Iterator>
void remove_drafts(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> drafts;
  for (const fs::directory_entry& entry : Iterator(folder, ignored))
    if (fnmatch(".*.[0-9]*.tmp", entry.path().filename().c_str(), 0) == 0)
      drafts.push_back(entry.path());
  for (const fs::path& draft : drafts) fs::remove_all(draft, ignored);
}

}  // namespace

FolderLock::FolderLock(const fs::path& out) {
  make_folders(out);
  file_ = Descriptor(open((out / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_ || access(out.c_str(), W_OK) != 0)
    throw Error(fmt::format("cannot write to {}: {}", out.string(), std::strerror(errno)));
  for (int attempt = 1; flock(file_.get(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK)
      throw Error(fmt::format("cannot lock {}: {}", out.string(), std::strerror(errno)));
    if (attempt == kAttempts)
      throw Error(fmt::format(
          "another dangle is writing to {}; wait for it to end, or choose another --out",
          out.string()));
    std::this_thread::sleep_for(kPause);
  }
  remove_drafts<fs::directory_iterator>(out);
  remove_drafts<fs::recursive_directory_iterator>(out / "findings");
  remove_drafts<fs::recursive_directory_iterator>(out / "corpus");
}

}  // namespace dangle
