// What the core needs and MLIR's C API lacks. These trust their arguments and know no handles.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostics.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "mlir-c/IR.h"

namespace safe_mlir::native {

// Structure: native_structure.cpp.

MlirOperation root(MlirOperation op);
// The operation that has `value` as a result or as an argument of one of its blocks.
MlirOperation definer(MlirValue value);
MlirOperation owner(MlirRegion region);
// Null if `op` is the first of its block, or in none.
MlirOperation previous(MlirOperation op);
// How many levels of operations `op` spans, itself included.
size_t height(MlirOperation op);

enum class OwnResults { Count, Ignore };
// The first operation outside `op` that uses a value or block of it and satisfies `wanted`.
MlirOperation findOutsideUser(
    MlirOperation op, OwnResults results,
    llvm::function_ref<bool(MlirOperation)> wanted = [](MlirOperation) { return true; });
// Visits the operations outside `op` whose values or blocks it uses, perhaps more than once.
void forEachOutsideDefiner(MlirOperation op, llvm::function_ref<void(MlirOperation)> visit);
// Visits the address of every region, block, operation and value under `op`.
void forEachPart(MlirOperation op, llvm::function_ref<void(const void*)> visit);
void dropAllReferences(MlirOperation op);
// Printers and folders assume that an attribute with a default value is always there.
void restoreDefaults(MlirOperation op);
void removeAttribute(MlirOperation op, std::string_view name);
bool isConstant(MlirOperation op);
bool isSymbolTable(MlirOperation op);
bool isIsolatedFromAbove(MlirOperation op);
// What stands for `op` in `copy`, a clone of its tree.
MlirOperation counterpart(MlirOperation op, MlirOperation copy);
// Gives `op` the regions' contents and the attributes of `source`, which has the same name.
void takeContents(MlirOperation op, MlirOperation source);
// Their names in order, with spaces between.
std::string loadedDialects(MlirContext context);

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

// What comes before verifying and printing: native_verify.cpp.

// Checks what MLIR's verifiers take for granted: links, terminators, the sizes of operand groups
// and dominance. It runs no dialect's code. Emits a diagnostic if it returns false.
bool checkStructure(MlirOperation op);
// Whether `op`, its contents and what its verifier reads are all modules or of no known dialect.
bool runsNoDialectCode(MlirOperation op);
// One under `op` of no known dialect and with one region, which may be a symbol table; or null.
MlirOperation findUnknownSymbolTable(MlirOperation op);

void emit(const core::Diagnostic& diagnostic);

struct PrintOptions {
  std::optional<int64_t> largeElementsLimit;
  bool debugInfo = false;
  bool prettyDebugInfo = false;
  bool generic = false;
  bool localScope = false;
  bool skipRegions = false;
  std::optional<int64_t> largeResourceLimit;
  bool namesFromLocations = false;
};

// The names of the values in `scope`, which must be valid unless `options.generic`.
class ValueNames {
 public:
  ValueNames(MlirOperation scope, const PrintOptions& options);
  ~ValueNames();
  std::string of(MlirValue value);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The arguments and results of the work in unguarded.h.

enum class Inference { Types, Shapes };
bool canInfer(MlirContext context, std::string_view operationName, Inference kind);

struct InferredShape {
  std::optional<std::vector<int64_t>> sizes;
  MlirType element;  // This and the next may be null.
  MlirAttribute attribute;
};

// As in MLIR's GreedyRewriteConfig. All are of one type, so that they can travel as Settings.
struct RewriteOptions {
  int64_t maxIterations = 10;
  int64_t maxRewrites = -1;
  int64_t topDown = 0;
  int64_t folds = 1;
  int64_t mergesConstants = 1;
  int64_t simplification = 2;
};

struct TransformOptions {
  bool expensiveChecks = true;
  bool singleTopLevelOp = true;
};

// Types and attributes: native_elements.cpp.

struct Extent {
  size_t depth = 1;
  size_t parts = 1;
};
using Extents = llvm::DenseMap<const void*, Extent>;
Extent measure(MlirType type, Extents& known);
Extent measure(MlirAttribute attribute, Extents& known);
bool isBounded(Extent extent);
// Whether every type, attribute and location in `op` is.
bool hasBoundedElements(MlirOperation op);
// The types that a type is directly made of.
std::vector<MlirType> typesIn(MlirType type);
// Visits each string in the attributes of `op`, however deep.
void forEachString(MlirOperation op, llvm::function_ref<void(std::string_view)> visit);

// Integers of any width travel as hexadecimal digits after an optional minus sign.
// Null if the value does not fit `type`, which is an integer or index type.
MlirAttribute integerAttribute(MlirType type, std::string_view hexadecimal);
std::string integerValue(MlirAttribute attribute);
// Null, after a diagnostic at `location`, if `type` is not a float type that can hold `value`.
MlirAttribute floatAttribute(MlirLocation location, MlirType type, double value);
// The element of a dense attribute of integers or floats, as an attribute.
MlirAttribute denseElement(MlirAttribute dense, size_t index);

}  // namespace safe_mlir::native
