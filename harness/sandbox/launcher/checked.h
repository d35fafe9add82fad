// Turns a failed system call into an exception.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace dangle {

inline int checked(long result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return static_cast<int>(result);
}

}  // namespace dangle
