// What a compiled function takes and gives, so that a call can be checked before it is made.
#pragma once

#include <mlir-c/IR.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace safe_mlir::jit {

// A parameter or result, as the machine passes it.
struct Slot {
  std::string type;  // In LLVM's spelling: i32, float, ptr...
  uint64_t size = 0;
  uint64_t alignment = 1;
  // For a pointer: the bytes that the function itself loads or stores at that very address.
  uint64_t pointeeSize = 0;
};

struct Signature {
  std::vector<Slot> parameters;
  std::optional<Slot> result;
  bool variadic = false;
};

using Extent = std::optional<int64_t>;  // Empty if dynamic.

// A parameter or result as it was before lowering, which makes every memref an opaque pointer.
struct SourceType {
  enum class Kind { kScalar, kMemRef, kUnrankedMemRef };

  Kind kind = Kind::kScalar;
  std::string text;
  std::string element;  // Of a scalar, its own type.
  std::vector<Extent> shape;
  bool contiguous = true;  // If not, `strides` and `offset` give the layout.
  std::vector<Extent> strides;
  Extent offset = 0;
};

struct SourceSignature {
  std::vector<SourceType> inputs;
  std::vector<SourceType> results;
};

// The types that bufferization::lowerToLlvm recorded on the module's functions, by symbol.
std::map<std::string, SourceSignature> sourceSignatures(MlirModule module);

}  // namespace safe_mlir::jit
