// Builds every compound expression through combine(), so that its checks hold for all of them.
#include "core/affine.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

#include "core/limits.h"
#include "llvm/ADT/SmallVector.h"

namespace safe_mlir::core::affine {
namespace {

bool anyPart(MlirAffineExpr expression, llvm::function_ref<bool(MlirAffineExpr)> holds) {
  if (holds(expression)) return true;
  return mlirAffineExprIsABinary(expression) &&
         (anyPart(mlirAffineBinaryOpExprGetLHS(expression), holds) ||
          anyPart(mlirAffineBinaryOpExprGetRHS(expression), holds));
}

bool isConstant(MlirAffineExpr expression, int64_t value) {
  return mlirAffineExprIsAConstant(expression) &&
         mlirAffineConstantExprGetValue(expression) == value;
}

Operator operatorOf(MlirAffineExpr binary) {
  if (mlirAffineExprIsAAdd(binary)) return mlirAffineAddExprGet;
  if (mlirAffineExprIsAMul(binary)) return mlirAffineMulExprGet;
  if (mlirAffineExprIsAMod(binary)) return mlirAffineModExprGet;
  return mlirAffineExprIsAFloorDiv(binary) ? mlirAffineFloorDivExprGet : mlirAffineCeilDivExprGet;
}

void requireInputs(const Expressions& expressions, int64_t dimensions, int64_t symbols) {
  const auto isOutside = [dimensions = count(dimensions), symbols = count(symbols)](auto part) {
    if (mlirAffineExprIsADim(part)) return mlirAffineDimExprGetPosition(part) >= dimensions;
    return mlirAffineExprIsASymbol(part) && mlirAffineSymbolExprGetPosition(part) >= symbols;
  };
  for (const MlirAffineExpr expression : expressions) {
    if (!anyPart(expression, isOutside)) continue;
    throw std::invalid_argument("an expression needs more than " + std::to_string(dimensions) +
                                " dimensions and " + std::to_string(symbols) + " symbols");
  }
}

}  // namespace

intptr_t count(int64_t number) {
  if (number < 0 || static_cast<size_t>(number) > kMaxListLength) {
    throw std::invalid_argument("dimensions and symbols are numbered from 0 to " +
                                std::to_string(kMaxListLength));
  }
  return number;
}

MlirAffineExpr combine(Context& context, Operator op, MlirAffineExpr left, MlirAffineExpr right) {
  // MLIR takes the remainder of each factor, which for this pair stops the processor.
  const auto isLeastInteger = [](MlirAffineExpr part) {
    return mlirAffineExprGetLargestKnownDivisor(part) == std::numeric_limits<int64_t>::min();
  };
  const bool divides = op == mlirAffineFloorDivExprGet || op == mlirAffineCeilDivExprGet;
  if (divides && isConstant(right, -1) && anyPart(left, isLeastInteger)) {
    throw std::invalid_argument("dividing this expression by -1 overflows");
  }
  return context.bounded(op(left, right));
}

MlirAffineExpr substitute(Context& context, MlirAffineExpr expression,
                          llvm::function_ref<MlirAffineExpr(MlirAffineExpr)> replacement) {
  if (const MlirAffineExpr replaced = replacement(expression); replaced.ptr) return replaced;
  if (!mlirAffineExprIsABinary(expression)) return expression;
  return combine(context, operatorOf(expression),
                 substitute(context, mlirAffineBinaryOpExprGetLHS(expression), replacement),
                 substitute(context, mlirAffineBinaryOpExprGetRHS(expression), replacement));
}

MlirAffineExpr substitute(Context& context, MlirAffineExpr expression,
                          const Expressions& dimensions, const Expressions& symbols) {
  const auto at = [](const Expressions& list, size_t position) {
    return position < list.size() ? list[position] : MlirAffineExpr{};
  };
  return substitute(context, expression, [&](MlirAffineExpr part) {
    if (mlirAffineExprIsADim(part)) return at(dimensions, mlirAffineDimExprGetPosition(part));
    if (mlirAffineExprIsASymbol(part)) return at(symbols, mlirAffineSymbolExprGetPosition(part));
    return MlirAffineExpr{};
  });
}

MlirAffineMap map(Context& context, int64_t dimensions, int64_t symbols, Expressions results) {
  requireInputs(results, dimensions, symbols);
  return mlirAffineMapGet(context.raw(), dimensions, symbols, results.size(), results.data());
}

Expressions resultsOf(MlirAffineMap map) {
  Expressions results(mlirAffineMapGetNumResults(map));
  for (size_t i = 0; i < results.size(); ++i) results[i] = mlirAffineMapGetResult(map, i);
  return results;
}

std::vector<MlirAffineMap> compressSymbols(Context& context, std::span<const MlirAffineMap> maps) {
  Expressions renamed;
  for (const MlirAffineMap one : maps) {
    renamed.resize(std::max<size_t>(renamed.size(), mlirAffineMapGetNumSymbols(one)));
    for (const MlirAffineExpr result : resultsOf(one)) {
      anyPart(result, [&](MlirAffineExpr part) {
        if (mlirAffineExprIsASymbol(part)) renamed.at(mlirAffineSymbolExprGetPosition(part)) = part;
        return false;
      });
    }
  }
  intptr_t used = 0;
  for (MlirAffineExpr& symbol : renamed) {
    if (symbol.ptr) symbol = mlirAffineSymbolExprGet(context.raw(), used++);
  }
  std::vector<MlirAffineMap> compressed;
  for (const MlirAffineMap one : maps) {
    Expressions results = resultsOf(one);
    for (MlirAffineExpr& result : results) result = substitute(context, result, {}, renamed);
    compressed.push_back(map(context, mlirAffineMapGetNumDims(one), used, std::move(results)));
  }
  return compressed;
}

bool isLinear(MlirAffineExpr expression) {
  return !anyPart(expression, [](MlirAffineExpr part) {
    if (!mlirAffineExprIsABinary(part) || mlirAffineExprIsAAdd(part)) return false;
    return !mlirAffineExprIsAMul(part) ||
           !mlirAffineExprIsSymbolicOrConstant(mlirAffineBinaryOpExprGetRHS(part));
  });
}

MlirIntegerSet set(Context& context, int64_t dimensions, int64_t symbols,
                   const Expressions& constraints, const std::vector<bool>& areEqualities) {
  if (constraints.size() != areEqualities.size()) {
    throw std::invalid_argument(
        "Expected the number of constraints to match that of equality flags");
  }
  if (constraints.empty()) throw std::invalid_argument("Expected non-empty list of constraints");
  requireInputs(constraints, dimensions, symbols);
  const llvm::SmallVector<bool> flags(areEqualities.begin(), areEqualities.end());
  return mlirIntegerSetGet(context.raw(), dimensions, symbols, constraints.size(),
                           constraints.data(), flags.data());
}

}  // namespace safe_mlir::core::affine
