// Verifies and prints IR in any state.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/node.h"

namespace safe_mlir::core {

// Emits a diagnostic if it returns false.
bool isValid(MlirOperation op);
// Throws Failure unless `op` is valid. Call it before giving IR to anything that trusts it.
void verify(Node& op);

// Whether the custom printers can be run on `op` and its contents.
bool hasCustomForm(MlirOperation op);
// IR that has no custom form comes out in the generic one.
std::string print(MlirOperation op, const native::PrintOptions& options = {});
std::string print(MlirBlock block);

// Throws Failure unless `op` is valid and uses nothing outside itself.
std::string writeBytecode(Node& op, std::optional<int64_t> version);

// The names that printing gives to the values around an operation. They are worked out once, and
// again only after the IR has changed.
class Namer {
 public:
  Namer(NodeRef op, const native::PrintOptions& options) : op_(std::move(op)), options_(options) {}

  const native::PrintOptions& options() const { return options_; }
  std::string nameOf(const Node& value);

 private:
  NodeRef op_;
  native::PrintOptions options_;
  std::unique_ptr<native::ValueNames> names_;
  uint64_t revision_ = 0;
};

}  // namespace safe_mlir::core
