// Machine code for one module, with the symbols and the buffers that it uses.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/node.h"
#include "jit/compiler.h"
#include "jit/libraries.h"
#include "jit/runtime.h"
#include "jit/signature.h"

namespace safe_mlir::jit {

// One thread at a time may use an engine; any number may run the functions that it has found, for
// as long as it lives. Bad arguments throw std::invalid_argument; other failures, runtime_error.
class Engine {
 public:
  // Neither changes the module nor keeps anything of it or of its context. Throws
  // core::Failure, with diagnostics, if it is invalid or cannot be translated.
  Engine(core::Node& module, int optLevel, const std::vector<std::string>& sharedLibraries = {});

  // Provides an external symbol. After `link`, only one that the module does not import.
  void define(const std::string& name, void* address);

  // Resolves the imports, generates code and runs global constructors, unless it has already.
  // If symbols are missing, it can be called again once they are defined.
  void link();

  // Links, and returns the function, or null if the module does not export one of that name.
  PackedFunction find(const std::string& name);

  const Compiler& compiler() const { return *compiler_; }
  const std::map<std::string, SourceSignature>& sourceSignatures() const { return sources_; }
  Heap& heap() { return heap_; }

 private:
  void* resolve(const std::string& name) const;

  Heap heap_;  // Outlives the compiler, whose end runs the module's global destructors.
  std::unique_ptr<Compiler> compiler_;
  Libraries libraries_;
  std::map<std::string, SourceSignature> sources_;
  std::map<std::string, void*> defined_;
  bool linked_ = false;
};

}  // namespace safe_mlir::jit
