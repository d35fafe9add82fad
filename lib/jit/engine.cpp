// Decides what may be compiled, and when and against what it is linked.
#include "jit/engine.h"

#include <mlir-c/RegisterEverything.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/build.h"
#include "core/diagnostics.h"
#include "core/inspect.h"
#include "core/text.h"

namespace safe_mlir::jit {
namespace {

// Besides symbols. MLIR would translate any other operation into a function that is not there.
constexpr std::array kDeclarations{"llvm.mlir.global_ctors", "llvm.mlir.global_dtors",
                                   "llvm.linker_options", "llvm.module_flags"};

void requireLowered(MlirModule module) {
  for (MlirOperation op = mlirBlockGetFirstOperation(mlirModuleGetBody(module)); op.ptr;
       op = mlirOperationGetNextInBlock(op)) {
    const std::string_view name = core::view(mlirOperationGetName(op));
    const bool isSymbol = mlirOperationHasInherentAttributeByName(op, core::stringRef("sym_name"));
    if (isSymbol && (name.starts_with("llvm.") || name.starts_with("omp."))) continue;
    if (std::ranges::count(kDeclarations, name) != 0) continue;
    throw core::Failure("cannot compile " + core::quotedName(op) +
                        " at the top of a module; see bufferization.lower_to_llvm");
  }
}

std::unique_ptr<Compiler> compile(core::Node& module, int optLevel, Heap& heap) {
  if (optLevel < 0 || optLevel > 3) {
    throw std::invalid_argument("opt_level must be from 0 to 3, not " + std::to_string(optLevel));
  }
  if (!mlirModuleFromOperation(module.op()).ptr) {
    throw std::invalid_argument("expected a module, not " + core::quotedName(module.op()));
  }
  core::verify(module);
  // Translation rewrites its input.
  const core::NodeRef copy = core::clone(module);
  const MlirModule raw = mlirModuleFromOperation(copy->op());
  requireLowered(raw);
  mlirRegisterAllLLVMTranslations(module.context().raw());
  return std::make_unique<Compiler>(raw, optLevel, heap);
}

}  // namespace

Engine::Engine(core::Node& module, int optLevel, const std::vector<std::string>& sharedLibraries)
    : compiler_(compile(module, optLevel, heap_)),
      libraries_(sharedLibraries),
      sources_(jit::sourceSignatures(mlirModuleFromOperation(module.op()))) {}

void Engine::define(const std::string& name, void* address) {
  const Symbols& symbols = compiler_->symbols();
  if (address == nullptr) throw std::invalid_argument("the address of " + name + " is null");
  if (symbols.functions.contains(name)) {
    throw std::invalid_argument("the module defines " + name + " itself");
  }
  if (linked_ && symbols.imports.contains(name)) {
    throw std::runtime_error("the code is linked already: register " + name +
                             " before the first lookup or invoke");
  }
  defined_[name] = address;
}

void Engine::link() {
  if (linked_) return;
  // The JIT would find most of them by itself, but never recovers from one that it cannot.
  const auto& imports = compiler_->symbols().imports;
  std::map<std::string, void*> addresses;
  std::string missing;
  for (const auto& [name, import] : imports) {
    if (void* address = resolve(name)) {
      addresses[name] = address;
    } else if (import.required) {
      missing += (missing.empty() ? "" : ", ") + name;
    }
  }
  if (!missing.empty()) {
    throw std::runtime_error("unresolved symbols: " + missing +
                             "; provide them with register_runtime or shared_libs");
  }
  compiler_->link(addresses);
  // Before the constructors, which may call back and look something up.
  linked_ = true;
  compiler_->runConstructors();
}

PackedFunction Engine::find(const std::string& name) {
  if (!compiler_->symbols().functions.contains(name)) return nullptr;
  link();
  return compiler_->find(name);
}

void* Engine::resolve(const std::string& name) const {
  if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
  if (void* address = Compiler::builtIn(name)) return address;
  return libraries_.find(name);
}

}  // namespace safe_mlir::jit
