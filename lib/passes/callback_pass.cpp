// A pass that calls a C function, and its place in MLIR's registry.
#include "passes/callback_pass.h"

#include <memory>
#include <optional>
#include <string>

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/Pass.h"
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

bool safeMlirIsRegisteredPass(MlirStringRef name) {
  return mlir::PassInfo::lookup(unwrap(name)) != nullptr;
}

bool safeMlirIsRegisteredPipeline(MlirStringRef name) {
  return mlir::PassPipelineInfo::lookup(unwrap(name)) != nullptr;
}
