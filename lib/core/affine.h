// Affine expressions, maps and sets, with the checks that MLIR leaves to assertions. A bad request
// throws std::invalid_argument. Every argument must belong to `context`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/context.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "mlir-c/AffineExpr.h"
#include "mlir-c/AffineMap.h"
#include "mlir-c/IntegerSet.h"

namespace safe_mlir::core::affine {

using Expressions = std::vector<MlirAffineExpr>;
// One of mlirAffineAddExprGet and its four siblings.
using Operator = MlirAffineExpr (*)(MlirAffineExpr, MlirAffineExpr);

// Returns `number`, if it can be a position or a count of dimensions or symbols.
intptr_t count(int64_t number);

MlirAffineExpr combine(Context& context, Operator op, MlirAffineExpr left, MlirAffineExpr right);
// Puts `replacement(part)` in the place of each part for which that is not null, outer parts first.
MlirAffineExpr substitute(Context& context, MlirAffineExpr expression,
                          llvm::function_ref<MlirAffineExpr(MlirAffineExpr)> replacement);
// Replaces by position. A dimension or symbol past the end of its list stays.
MlirAffineExpr substitute(Context& context, MlirAffineExpr expression,
                          const Expressions& dimensions, const Expressions& symbols);

MlirAffineMap map(Context& context, int64_t dimensions, int64_t symbols, Expressions results);
Expressions resultsOf(MlirAffineMap map);
// The same maps, with the symbols that none of them uses left out.
std::vector<MlirAffineMap> compressSymbols(Context& context, std::span<const MlirAffineMap> maps);
// Whether it is made only of sums and of products with constants or symbols.
bool isLinear(MlirAffineExpr expression);

MlirIntegerSet set(Context& context, int64_t dimensions, int64_t symbols,
                   const Expressions& constraints, const std::vector<bool>& areEqualities);

}  // namespace safe_mlir::core::affine
