// Passes and instruments that call C functions, and a pass's place in MLIR's registry.
#include "passes/callback_pass.h"

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

namespace {

// Shared by a pass and its clones, which refer to the strings.
struct Definition {
  std::string name;
  std::string argument;
  std::string description;
  std::string opName;
  SafeMlirPassBody body;
  void* data;
};

class CallbackPass : public mlir::Pass {
 public:
  explicit CallbackPass(const std::shared_ptr<const Definition>& definition)
      : Pass(mlir::TypeID::get<CallbackPass>(),
             definition->opName.empty() ? std::nullopt
                                        : std::optional<llvm::StringRef>(definition->opName)),
        definition_(definition) {}

  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CallbackPass)

  llvm::StringRef getName() const override { return definition_->name; }
  llvm::StringRef getArgument() const override { return definition_->argument; }
  llvm::StringRef getDescription() const override { return definition_->description; }

 protected:
  bool canScheduleOn(mlir::RegisteredOperationName op) const override {
    return definition_->opName.empty() || op.getStringRef() == definition_->opName;
  }
  void runOnOperation() override {
    if (!definition_->body(wrap(getOperation()), definition_->data)) signalPassFailure();
  }
  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<CallbackPass>(definition_);
  }

 private:
  std::shared_ptr<const Definition> definition_;
};

class Gate : public mlir::PassInstrumentation {
 public:
  Gate(SafeMlirPassGate gate, void* data) : gate_(gate), data_(data) {}

  void runBeforePass(mlir::Pass* pass, mlir::Operation* op) override {
    if (!isNative(pass) || depth_++ > 0) return;
    std::string text;
    llvm::raw_string_ostream stream(text);
    pass->printAsTextualPipeline(stream);
    if (!gate_(wrap(llvm::StringRef(text)), wrap(op), data_)) signalPassFailure(pass);
  }
  void runAfterPass(mlir::Pass* pass, mlir::Operation* /*op*/) override {
    depth_ -= isNative(pass);
  }
  void runAfterPassFailed(mlir::Pass* pass, mlir::Operation* op) override {
    runAfterPass(pass, op);
  }

 private:
  // The pass that stands for a nested pipeline has no argument.
  static bool isNative(mlir::Pass* pass) {
    return !pass->getArgument().empty() && pass->getTypeID() != mlir::TypeID::get<CallbackPass>();
  }

  SafeMlirPassGate gate_;
  void* data_;
  int depth_ = 0;  // A pass such as the inliner runs pipelines of its own.
};

class Printer : public mlir::PassManager::IRPrinterConfig {
 public:
  Printer(const SafeMlirIrPrinting& options, bool (*hasCustomForm)(MlirOperation))
      : IRPrinterConfig(options.moduleScope, options.afterChange, options.afterFailure,
                        flagsOf(options)),
        options_(options),
        hasCustomForm_(hasCustomForm) {}

  void printBeforeIfEnabled(mlir::Pass* pass, mlir::Operation* op, PrintCallbackFn print) override {
    if (options_.beforeAll) dump("Before", pass, op, print);
  }
  void printAfterIfEnabled(mlir::Pass* pass, mlir::Operation* op, PrintCallbackFn print) override {
    if (options_.afterAll || options_.afterChange || options_.afterFailure) {
      dump("After", pass, op, print);
    }
  }

 private:
  static mlir::OpPrintingFlags flagsOf(const SafeMlirIrPrinting& options) {
    mlir::OpPrintingFlags flags;
    flags.assumeVerified().printGenericOpForm(options.generic);
    flags.enableDebugInfo(options.debugInfo, false);
    if (options.largeElementsLimit >= 0) flags.elideLargeElementsAttrs(options.largeElementsLimit);
    if (options.largeResourceLimit >= 0) flags.elideLargeResourceString(options.largeResourceLimit);
    return flags;
  }

  void dump(const char* when, mlir::Pass* pass, mlir::Operation* op, PrintCallbackFn print) const {
    while (options_.moduleScope && op->getParentOp()) op = op->getParentOp();
    // Not llvm::errs(), which aborts at exit if a write to it has ever failed.
    std::string text;
    llvm::raw_string_ostream stream(text);
    if (options_.generic || hasCustomForm_(wrap(op))) {
      print(stream);
    } else {
      stream << "// -----// IR Dump " << when << " " << pass->getName() << " ("
             << pass->getArgument() << ") //----- //\n";
      op->print(stream, getOpPrintingFlags().printGenericOpForm().useLocalScope());
      stream << "\n\n";
    }
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  SafeMlirIrPrinting options_;
  bool (*hasCustomForm_)(MlirOperation);
};

}  // namespace

MlirPass safeMlirCreateCallbackPass(MlirStringRef name, MlirStringRef argument,
                                    MlirStringRef description, MlirStringRef opName,
                                    SafeMlirPassBody body, void* data) {
  mlir::Pass* pass = new CallbackPass(std::make_shared<Definition>(
      Definition{unwrap(name).str(), unwrap(argument).str(), unwrap(description).str(),
                 unwrap(opName).str(), body, data}));
  return wrap(pass);
}

void safeMlirRegisterCallbackPass(MlirStringRef name, SafeMlirPassBody body, void* data) {
  const std::string text = unwrap(name).str();
  const auto definition = std::make_shared<Definition>(Definition{text, text, "", "", body, data});
  mlir::registerPass([definition] { return std::make_unique<CallbackPass>(definition); });
}

void safeMlirAddPassGate(MlirPassManager manager, SafeMlirPassGate gate, void* data) {
  unwrap(manager)->addInstrumentation(std::make_unique<Gate>(gate, data));
}

void safeMlirEnableIrPrinting(MlirPassManager manager, SafeMlirIrPrinting options,
                              bool (*hasCustomForm)(MlirOperation)) {
  unwrap(manager)->enableIRPrinting(std::make_unique<Printer>(options, hasCustomForm));
}

bool safeMlirIsRegisteredPass(MlirStringRef name) {
  return mlir::PassInfo::lookup(unwrap(name)) != nullptr;
}

bool safeMlirIsRegisteredPipeline(MlirStringRef name) {
  return mlir::PassPipelineInfo::lookup(unwrap(name)) != nullptr;
}
