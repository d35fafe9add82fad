// dangle sets PYTHONMALLOC=malloc for commands whose interpreter it cannot know beforehand. A
// free-threaded build would refuse to start with that; object_heap.cpp does its work there.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

namespace {

[[gnu::constructor]] void leave_free_threaded_python_its_allocator() {
  const char* setting = std::getenv("PYTHONMALLOC");
  if (setting && std::strcmp(setting, "malloc") == 0 &&
      dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount"))
    unsetenv("PYTHONMALLOC");
}

}  // namespace
