#include "support/home.h"

#include <cstdlib>

namespace dangle {

fs::path package_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::string own_python() {
  const char* launcher = std::getenv("DANGLE_PYTHON");
  return launcher ? launcher : DANGLE_BUILD_PYTHON;
}

}  // namespace dangle
