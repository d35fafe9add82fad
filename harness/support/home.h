// Where dangle's own files are.
#pragma once

#include "support/files.h"

namespace dangle {

// The folder of the Python package `dangle`. The command and its libraries are in native/.
fs::path package_folder();

// The interpreter that dangle was installed into or built with.
std::string own_python();

}  // namespace dangle
