// What the core needs and MLIR's C API lacks. These trust their arguments and know no handles.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "mlir-c/IR.h"

namespace safe_mlir::native {

// Structure: native_structure.cpp.

MlirOperation root(MlirOperation op);
// The operation that has `value` as a result or as an argument of one of its blocks.
MlirOperation definer(MlirValue value);
MlirOperation owner(MlirRegion region);
// How many levels of operations `op` spans, itself included.
size_t height(MlirOperation op);

enum class OwnResults { Count, Ignore };
// The first operation outside `op` that uses a value or block of it and satisfies `wanted`.
MlirOperation findOutsideUser(
    MlirOperation op, OwnResults results,
    llvm::function_ref<bool(MlirOperation)> wanted = [](MlirOperation) { return true; });
// Visits the operations outside `op` whose values or blocks it uses, perhaps more than once.
void forEachOutsideDefiner(MlirOperation op, llvm::function_ref<void(MlirOperation)> visit);
void dropAllReferences(MlirOperation op);
void removeAttribute(MlirOperation op, std::string_view name);
bool isSymbolTable(MlirOperation op);
bool isIsolatedFromAbove(MlirOperation op);

// Verifiers and passes assume that every operation but a module has a parent. For its lifetime,
// this puts the root of `op`'s tree in a module, unless it is one.
class TemporaryParent {
 public:
  explicit TemporaryParent(MlirOperation op);
  TemporaryParent(const TemporaryParent&) = delete;
  ~TemporaryParent();

 private:
  MlirOperation root_;
  MlirModule module_{};
};

// Verifying and printing, on IR in any state: native_verify.cpp.

// Emits a diagnostic if it returns false.
bool verify(MlirOperation op);

struct PrintOptions {
  std::optional<int64_t> largeElementsLimit;
  bool debugInfo = false;
  bool prettyDebugInfo = false;
  bool generic = false;
  bool localScope = false;
  bool skipRegions = false;
};
// IR that does not verify comes out in the generic form.
std::string print(MlirOperation op, const PrintOptions& options = {});
std::string print(MlirBlock block);
std::string printName(MlirValue value, const PrintOptions& options);

// Types and attributes: native_elements.cpp.

struct Extent {
  size_t depth = 1;
  size_t parts = 1;
};
using Extents = llvm::DenseMap<const void*, Extent>;
Extent measure(MlirType type, Extents& known);
Extent measure(MlirAttribute attribute, Extents& known);

// Integers of any width travel as hexadecimal digits after an optional minus sign.
// Null if the value does not fit `type`, which is an integer or index type.
MlirAttribute integerAttribute(MlirType type, std::string_view hexadecimal);
std::string integerValue(MlirAttribute attribute);
// Null, after a diagnostic at `location`, if `type` is not a float type that can hold `value`.
MlirAttribute floatAttribute(MlirLocation location, MlirType type, double value);
// The element of a dense attribute of integers or floats, as an attribute.
MlirAttribute denseElement(MlirAttribute dense, size_t index);

}  // namespace safe_mlir::native
