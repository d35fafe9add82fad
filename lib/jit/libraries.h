// The shared libraries in which an engine looks for the symbols that its module lacks.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace safe_mlir::jit {

// A library is never unloaded or shut down: its state and its threads belong to the process, and
// other engines may be using them.
class Libraries {
 public:
  // Throws std::runtime_error if one cannot be loaded.
  explicit Libraries(const std::vector<std::string>& paths);

  // The address of a symbol in these libraries, or else in the process, or else null.
  void* find(const std::string& name) const;

 private:
  std::vector<void*> handles_;
  std::map<std::string, void*> exported_;
};

// MLIR's runner libraries where the build found them, by their names without version or suffix.
std::map<std::string, std::string> runnerLibraries();

}  // namespace safe_mlir::jit
