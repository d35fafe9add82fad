// An owned file descriptor.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace dangle {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  // False, with errno set, if not all of it was written.
  bool write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t size = write(fd_, bytes.data(), bytes.size());
      if (size < 0 && errno != EINTR) return false;
      if (size > 0) bytes.remove_prefix(size);
    }
    return true;
  }

  // The last bytes of a file.
  std::string tail(size_t most) const {
    const off_t size = std::max<off_t>(0, lseek(fd_, 0, SEEK_END));
    std::string bytes(std::min<size_t>(size, most), '\0');
    bytes.resize(std::max<ssize_t>(0, pread(fd_, bytes.data(), bytes.size(), size - bytes.size())));
    return bytes;
  }

 private:
  int fd_ = -1;
};

}  // namespace dangle
