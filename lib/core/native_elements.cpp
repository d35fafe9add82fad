// Looks inside types and attributes through MLIR's C++ API.
#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "core/native.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"

namespace safe_mlir::native {
namespace {

template <class Element>
Extent measureElement(Element element, Extents& known) {
  // The entry goes in first, so that a recursive type finds itself.
  const auto [entry, isNew] = known.try_emplace(element.getAsOpaquePointer());
  if (!isNew) return entry->second;
  Extent extent;
  const auto add = [&](auto part) {
    const Extent inner = measureElement(part, known);
    extent.depth = std::max(extent.depth, inner.depth + 1);
    extent.parts = std::min(extent.parts + inner.parts, core::kMaxElementParts + 1);
  };
  element.walkImmediateSubElements(add, add);
  return known[element.getAsOpaquePointer()] = extent;
}

}  // namespace

Extent measure(MlirType type, Extents& known) { return measureElement(unwrap(type), known); }

Extent measure(MlirAttribute attribute, Extents& known) {
  return measureElement(unwrap(attribute), known);
}

bool isBounded(Extent extent) {
  return extent.depth <= core::kMaxElementDepth && extent.parts <= core::kMaxElementParts;
}

bool hasBoundedElements(MlirOperation top) {
  Extents known;
  bool bounded = true;
  const auto check = [&](auto element) { bounded &= isBounded(measureElement(element, known)); };
  unwrap(top)->walk([&](mlir::Operation* op) {
    check(mlir::Attribute(op->getAttrDictionary()));
    if (const mlir::Attribute properties = op->getPropertiesAsAttribute()) check(properties);
    check(mlir::Attribute(mlir::LocationAttr(op->getLoc())));
    llvm::for_each(op->getResultTypes(), check);
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Block& block : region) {
        for (const mlir::BlockArgument argument : block.getArguments()) {
          check(argument.getType());
          check(mlir::Attribute(mlir::LocationAttr(argument.getLoc())));
        }
      }
    }
  });
  return bounded;
}

std::vector<MlirType> typesIn(MlirType type) {
  std::vector<MlirType> parts;
  unwrap(type).walkImmediateSubElements([](mlir::Attribute) {},
                                        [&](mlir::Type part) { parts.push_back(wrap(part)); });
  return parts;
}

void forEachString(MlirOperation op, llvm::function_ref<void(std::string_view)> visit) {
  unwrap(op)->getAttrDictionary().walk([&](mlir::StringAttr text) { visit(text.getValue()); });
}

MlirAttribute integerAttribute(MlirType raw, std::string_view hexadecimal) {
  const mlir::Type type = unwrap(raw);
  const unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  const llvm::APInt value(4 * hexadecimal.size() + 1, hexadecimal, 16);
  const bool fitsSigned = value.isSignedIntN(width) && !type.isUnsignedInteger();
  const bool fitsUnsigned = !value.isNegative() && value.isIntN(width) && !type.isSignedInteger();
  if (!fitsSigned && !fitsUnsigned) return {};
  return wrap(mlir::IntegerAttr::get(type, value.sextOrTrunc(width)));
}

std::string integerValue(MlirAttribute attribute) {
  const auto integer = llvm::cast<mlir::IntegerAttr>(unwrap(attribute));
  const mlir::Type type = integer.getType();
  const bool isSigned = !type.isUnsignedInteger() && !type.isSignlessInteger(1);
  return llvm::toString(integer.getValue(), 16, isSigned);
}

MlirAttribute floatAttribute(MlirLocation location, MlirType type, double value) {
  auto real = llvm::dyn_cast<mlir::FloatType>(unwrap(type));
  // APFloat treats a value that a narrow format cannot express as unreachable.
  const auto expresses = [&](const llvm::fltSemantics& format) {
    return (std::isfinite(value) || llvm::APFloat::semanticsHasNaN(format)) &&
           (!std::signbit(value) || llvm::APFloat::semanticsHasSignedRepr(format));
  };
  if (real && expresses(real.getFloatSemantics())) return wrap(mlir::FloatAttr::get(real, value));
  mlir::emitError(unwrap(location)) << "expected floating point type that can hold " << value;
  return {};
}

MlirAttribute denseElement(MlirAttribute dense, size_t index) {
  return wrap(
      llvm::cast<mlir::DenseElementsAttr>(unwrap(dense)).getValues<mlir::Attribute>()[index]);
}

}  // namespace safe_mlir::native
