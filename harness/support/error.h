// The error that ends a command with exit status 2.
#pragma once

#include <stdexcept>

namespace dangle {

// Bad usage, bad input or a broken set-up. The message names the cause and the remedy.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace dangle
