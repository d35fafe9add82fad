// Drives mlir::ExecutionEngine, checking first what it takes for granted.
#include "jit/compiler.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/ExecutionEngine/ExecutionEngine.h>
#include <mlir/ExecutionEngine/OptUtils.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <csetjmp>
#include <mutex>
#include <stdexcept>

#include "core/diagnostics.h"
#include "jit/runtime.h"

namespace safe_mlir::jit {
namespace {

struct Allocator {
  const char* name;
  const char* type;
  void* address;
};

const std::array kAllocators{
    Allocator{"_mlir_memref_to_llvm_alloc", "ptr (i64)", reinterpret_cast<void*>(&Heap::allocate)},
    Allocator{"_mlir_memref_to_llvm_aligned_alloc", "ptr (i64, i64)",
              reinterpret_cast<void*>(&Heap::allocateAligned)},
    Allocator{"_mlir_memref_to_llvm_free", "void (ptr)", reinterpret_cast<void*>(&Heap::free)},
};

// Looking up any function compiles the whole module. This one is in every module, so that errors
// surface in `link` and not in MLIR's call of the constructors, which aborts on them.
constexpr const char* kAnchor = "safe_mlir.anchor";
constexpr const char* kOwnPrefix = "safe_mlir.";

struct Escape {
  std::jmp_buf place;
  std::string* errors;
};
thread_local Escape* currentEscape = nullptr;

// LLVM ends the process if this returns, and its frames cannot be unwound by an exception.
void onFatalError(void*, const char* reason, bool) {
  if (currentEscape == nullptr) {
    llvm::errs() << "LLVM ERROR: " << reason << "\n";
    return;
  }
  *currentEscape->errors += reason;
  std::longjmp(currentEscape->place, 1);
}

// False if LLVM gave up. What it was working on is then in no state even to be destroyed.
bool survives(llvm::function_ref<void()> work, std::string& errors) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmParser();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::install_fatal_error_handler(onFatalError);
  });
  Escape escape{.errors = &errors};
  const void* const trace = llvm::SavePrettyStackState();
  currentEscape = &escape;
  if (setjmp(escape.place) != 0) {
    currentEscape = nullptr;
    llvm::RestorePrettyStackState(trace);
    return false;
  }
  work();
  currentEscape = nullptr;
  return true;
}

// Without a handler, LLVM exits at the first error, such as one in inline assembly.
void collectError(const llvm::DiagnosticInfo* info, void* errors) {
  if (info->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

std::string textOf(const llvm::Type* type) {
  std::string text;
  llvm::raw_string_ostream(text) << *type;
  return text;
}

uint64_t sizeOf(llvm::Type* type, const llvm::DataLayout& layout) {
  return type->isSized() ? layout.getTypeStoreSize(type).getKnownMinValue() : 0;
}

Slot slotOf(llvm::Type* type, const llvm::DataLayout& layout) {
  return {textOf(type), sizeOf(type, layout),
          type->isSized() ? layout.getABITypeAlign(type).value() : 1};
}

Signature signatureOf(const llvm::Function& function) {
  const llvm::DataLayout& layout = function.getDataLayout();
  Signature signature{.variadic = function.isVarArg()};
  for (const llvm::Argument& argument : function.args()) {
    Slot& slot = signature.parameters.emplace_back(slotOf(argument.getType(), layout));
    for (const llvm::User* user : argument.users()) {
      if (llvm::getLoadStorePointerOperand(user) != &argument) continue;
      slot.pointeeSize = std::max(slot.pointeeSize, sizeOf(getLoadStoreType(user), layout));
    }
  }
  if (!function.getReturnType()->isVoidTy()) {
    signature.result = slotOf(function.getReturnType(), layout);
  }
  return signature;
}

Symbols symbolsOf(const llvm::Module& module) {
  Symbols symbols{.hasDestructors = module.getNamedValue("llvm.global_dtors") != nullptr};
  for (const llvm::GlobalValue& value : module.global_values()) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    const std::string name = value.getName().str();
    if (name.starts_with("llvm.")) continue;
    if (value.isDeclarationForLinker()) {
      Symbols::Import& import = symbols.imports[name];
      import.required = !value.use_empty();
      if (function != nullptr) import.signature = signatureOf(*function);
    } else if (function != nullptr && !function->hasLocalLinkage()) {
      symbols.functions[name] = signatureOf(*function);
    }
  }
  return symbols;
}

void addAnchor(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* anchor = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                        llvm::GlobalValue::ExternalLinkage, kAnchor, module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", anchor));
  builder.CreateRetVoid();
}

// MLIR gives each function f a wrapper _mlir_f, and writes it over anything of that name. The JIT
// adds symbols of its own, and aborts on a second definition.
void checkNames(const llvm::Module& module, llvm::raw_ostream& errors) {
  for (const llvm::GlobalValue& value : module.global_values()) {
    llvm::StringRef name = value.getName();
    const llvm::Function* wrapped =
        name.starts_with("_mlir_") ? module.getFunction(name.drop_front(6)) : nullptr;
    if ((wrapped != nullptr && !wrapped->isDeclaration()) || name.contains(kOwnPrefix) ||
        name == "atexit" || name == "__dso_handle" || name.starts_with("__lljit") ||
        name.starts_with("__orc_") || name.starts_with("\1")) {
      errors << "the name @" << name << " is reserved. ";
    }
  }
}

// Puts a local function in the place of each imported allocator, to call it with `heap` added.
void passHeap(llvm::Module& module, Heap& heap, llvm::raw_ostream& errors) {
  for (const Allocator& allocator : kAllocators) {
    llvm::GlobalValue* value = module.getNamedValue(allocator.name);
    if (value == nullptr || !value->isDeclaration()) continue;
    auto* local = llvm::dyn_cast<llvm::Function>(value);
    if (local == nullptr || textOf(local->getFunctionType()) != allocator.type) {
      errors << "@" << allocator.name << " must have the type " << allocator.type;
      continue;
    }
    local->setName("safe_mlir.allocator");
    local->setLinkage(llvm::GlobalValue::InternalLinkage);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", local));
    llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(local->args()));
    arguments.push_back(builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(&heap)),
                                               builder.getPtrTy()));
    llvm::SmallVector<llvm::Type*> types(local->getFunctionType()->params());
    types.push_back(builder.getPtrTy());
    auto* type = llvm::FunctionType::get(local->getReturnType(), types, false);
    llvm::Value* call =
        builder.CreateCall(module.getOrInsertFunction(allocator.name, type), arguments);
    builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
  }
}

// Follows each call of an import that the process does not have, and that may therefore be a
// callback, with checkForStop(). That jumps over the frames in between, which must all be this
// module's: so not if it hands one of its functions to other code.
void addStops(llvm::Module& module) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasAddressTaken()) return;
    const std::string name = function.getName().str();
    if (!function.isDeclaration() || function.isIntrinsic() || Compiler::builtIn(name) != nullptr ||
        dlsym(RTLD_DEFAULT, name.c_str()) != nullptr) {
      continue;
    }
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && !call->isMustTailCall()) calls.push_back(call);
    }
  }
  for (llvm::CallInst* call : calls) {
    llvm::IRBuilder<> builder(call->getNextNode());
    llvm::Value* address = builder.getInt64(reinterpret_cast<uintptr_t>(&checkForStop));
    builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), false),
                       builder.CreateIntToPtr(address, builder.getPtrTy()));
  }
}

}  // namespace

struct Compiler::State {
  std::string errors;  // Once there is one, the engine is of no further use.
  Symbols symbols;
  int optLevel = 0;
  bool translated = true;  // If not, MLIR has said why in a diagnostic.
  std::unique_ptr<mlir::ExecutionEngine> engine;

  void attempt(llvm::function_ref<void()> work) {
    if (errors.empty() && !survives(work, errors)) {
      [[maybe_unused]] const mlir::ExecutionEngine* abandoned = engine.release();
    }
    if (!translated) throw core::Failure("cannot translate the module to LLVM IR");
    if (!errors.empty()) throw std::runtime_error("cannot compile the module: " + errors);
  }

  template <typename T>
  bool succeeded(llvm::Expected<T>& result) {
    if (result) return true;
    const std::string message = llvm::toString(result.takeError());
    if (errors.empty()) errors = message;
    return false;
  }

  std::unique_ptr<llvm::Module> translate(mlir::Operation* op, llvm::LLVMContext& context,
                                          llvm::TargetMachine& machine, Heap& heap) {
    context.setDiagnosticHandlerCallBack(collectError, &errors);
    auto module = mlir::translateModuleToLLVMIR(op, context, "jit", /*disableVerification=*/true);
    llvm::raw_string_ostream stream(errors);
    translated = module != nullptr;
    if (!module || llvm::verifyModule(*module, &stream)) return nullptr;
    mlir::ExecutionEngine::setupTargetTripleAndDataLayout(module.get(), &machine);
    symbols = symbolsOf(*module);
    checkNames(*module, stream);
    addAnchor(*module);
    addStops(*module);
    passHeap(*module, heap, stream);
    return errors.empty() ? std::move(module) : nullptr;
  }

  void create(mlir::Operation* op, int level, Heap& heap) {
    auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
    if (!succeeded(host)) return;
    host->setCodeGenOptLevel(static_cast<llvm::CodeGenOptLevel>(level));
    auto made = host->createTargetMachine();
    if (!succeeded(made)) return;
    llvm::TargetMachine& machine = **made;

    const auto build = [&](mlir::Operation* source, llvm::LLVMContext& context) {
      return translate(source, context, machine, heap);
    };
    // MLIR aborts if this fails. It verifies again because the wrappers have been added since.
    const auto optimise = [&](llvm::Module* module) {
      llvm::raw_string_ostream stream(errors);
      if (!llvm::verifyModule(*module, &stream)) {
        errors += llvm::toString(mlir::makeOptimizingTransformer(level, 0, &machine)(module));
      }
      return llvm::Error::success();
    };
    mlir::ExecutionEngineOptions options;
    options.llvmModuleBuilder = build;
    options.transformer = optimise;
    options.jitCodeGenOptLevel = machine.getOptLevel();
    // Both are process-wide, and the second writes files to the home folder.
    options.enableGDBNotificationListener = false;
    options.enablePerfNotificationListener = false;
    optLevel = static_cast<int>(machine.getOptLevel());
    auto result = mlir::ExecutionEngine::create(op, options, std::move(*made));
    if (succeeded(result)) engine = std::move(*result);
  }
};

Compiler::Compiler(MlirModule module, int optLevel, Heap& heap)
    : state_(std::make_unique<State>()) {
  auto* op = static_cast<mlir::Operation*>(mlirModuleGetOperation(module).ptr);
  state_->attempt([&] { state_->create(op, optLevel, heap); });
}

Compiler::~Compiler() = default;

const Symbols& Compiler::symbols() const { return state_->symbols; }
int Compiler::optLevel() const { return state_->optLevel; }
MlirExecutionEngine Compiler::handle() const { return {state_->engine.get()}; }

void* Compiler::builtIn(const std::string& name) {
  for (const Allocator& allocator : kAllocators) {
    if (name == allocator.name) return allocator.address;
  }
  return name == "memrefCopy" ? reinterpret_cast<void*>(&copyMemref) : nullptr;
}

void Compiler::link(const std::map<std::string, void*>& imports) {
  state_->attempt([&] {
    state_->engine->registerSymbols([&](llvm::orc::MangleAndInterner intern) {
      llvm::orc::SymbolMap map;
      for (const auto& [name, address] : imports) {
        map[intern(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                             llvm::JITSymbolFlags::Exported};
      }
      return map;
    });
  });
  find(kAnchor);
}

void Compiler::runConstructors() { state_->engine->initialize(); }

PackedFunction Compiler::find(const std::string& name) {
  PackedFunction function = nullptr;
  state_->attempt([&] {
    auto found = state_->engine->lookupPacked(name);
    if (state_->succeeded(found)) function = *found;
  });
  return function;
}

}  // namespace safe_mlir::jit
