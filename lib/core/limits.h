// The sizes and depths past which safe_mlir refuses, because MLIR recurses or allocates unchecked.
#pragma once

#include <cstddef>

namespace safe_mlir::core {

inline constexpr size_t kMaxOperationDepth = 256;
inline constexpr size_t kMaxTextDepth = 1024;
// Of a type, attribute, location or affine expression.
inline constexpr size_t kMaxElementDepth = 1024;
// Shared parts count once per mention, as they do when printed.
inline constexpr size_t kMaxElementParts = size_t{1} << 22;
inline constexpr size_t kMaxListLength = size_t{1} << 20;
inline constexpr size_t kMaxRegions = size_t{1} << 16;
inline constexpr size_t kMaxNestedPassRuns = 16;

}  // namespace safe_mlir::core
