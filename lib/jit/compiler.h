// The one door to MLIR's and LLVM's C++ interfaces: turns each way in which they abort or exit
// into an error. Their C interface offers no hook for that.
#pragma once

#include <mlir-c/ExecutionEngine.h>
#include <mlir-c/IR.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "jit/signature.h"

namespace safe_mlir::jit {

class Heap;

// The symbols of a module, before LLVM's passes have had their way with them.
struct Symbols {
  struct Import {
    std::optional<Signature> signature;  // Empty for data.
    bool required = true;                // Used. Even if weak: the JIT cannot link a null.
  };

  std::map<std::string, Signature> functions;  // Defined, and visible from outside.
  std::map<std::string, Import> imports;
  bool hasDestructors = false;
};

using PackedFunction = void (*)(void**);

// Every failure is a std::runtime_error.
class Compiler {
 public:
  // Translates and optimises a verified module, which it may rewrite but does not keep. Its calls
  // of MLIR's generic allocation functions get `heap` as a further argument.
  Compiler(MlirModule module, int optLevel, Heap& heap);
  ~Compiler();

  const Symbols& symbols() const;
  int optLevel() const;  // As the code generator has it.
  MlirExecutionEngine handle() const;

  // The address that serves an import unless the user registers another, or null.
  static void* builtIn(const std::string& name);

  // Generates machine code. Called at most once, and before the two below.
  void link(const std::map<std::string, void*>& imports);
  void runConstructors();
  PackedFunction find(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace safe_mlir::jit
