// Puts the Python hook's folder first on the module path as each process starts, since test suites
// often give their subprocesses a PYTHONPATH of their own.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

[[gnu::constructor]] void put_hook_on_module_path() {
  const char* hook = std::getenv("DANGLE_HOOK");
  // Only in Python: a shell has environment functions of its own, which are not ready yet.
  if (!hook || !dlsym(RTLD_DEFAULT, "Py_GetVersion")) return;
  const char* path = std::getenv("PYTHONPATH");
  if (!path) path = "";
  if (std::strncmp(path, hook, std::strlen(hook)) == 0) return;
  char* variable = nullptr;
  if (asprintf(&variable, "PYTHONPATH=%s%s%s", hook, *path ? ":" : "", path) < 0) return;
  putenv(variable);
}

}  // namespace
