// Reads back the function types that were recorded before lowering.
#include "jit/signature.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

#include "bufferization/bufferization.h"
#include "core/text.h"

namespace safe_mlir::jit {
namespace {

Extent extent(int64_t value) { return mlirShapedTypeIsDynamicSize(value) ? Extent() : value; }

SourceType describe(MlirType type) {
  SourceType described{.text = core::printed(mlirTypePrint, type)};
  const bool ranked = mlirTypeIsAMemRef(type);
  if (!ranked && !mlirTypeIsAUnrankedMemRef(type)) {
    described.element = described.text;
    return described;
  }
  described.kind = ranked ? SourceType::Kind::kMemRef : SourceType::Kind::kUnrankedMemRef;
  described.element = core::printed(mlirTypePrint, mlirShapedTypeGetElementType(type));
  if (!ranked) return described;

  const intptr_t rank = mlirShapedTypeGetRank(type);
  for (intptr_t axis = 0; axis < rank; ++axis) {
    described.shape.push_back(extent(mlirShapedTypeGetDimSize(type, axis)));
  }
  std::vector<int64_t> strides(rank);
  int64_t offset = 0;
  const MlirAttribute layout = mlirMemRefTypeGetLayout(type);
  const bool isIdentity = mlirAttributeIsAAffineMap(layout) &&
                          mlirAffineMapIsIdentity(mlirMemRefTypeGetAffineMap(type));
  if (!isIdentity && mlirLogicalResultIsSuccess(
                         mlirMemRefTypeGetStridesAndOffset(type, strides.data(), &offset))) {
    described.contiguous = false;
    described.offset = extent(offset);
    for (const int64_t stride : strides) described.strides.push_back(extent(stride));
  }
  return described;
}

MlirAttribute attribute(MlirOperation op, const char* name) {
  return mlirOperationGetAttributeByName(op, core::stringRef(name));
}

}  // namespace

std::map<std::string, SourceSignature> sourceSignatures(MlirModule module) {
  std::map<std::string, SourceSignature> signatures;
  for (MlirOperation op = mlirBlockGetFirstOperation(mlirModuleGetBody(module));
       !mlirOperationIsNull(op); op = mlirOperationGetNextInBlock(op)) {
    const MlirAttribute name = attribute(op, "sym_name");
    const MlirAttribute recorded = attribute(op, bufferization::kSignatureAttribute);
    if (mlirAttributeIsNull(name) || !mlirAttributeIsAString(name)) continue;
    if (mlirAttributeIsNull(recorded) || !mlirAttributeIsAType(recorded)) continue;
    const MlirType type = mlirTypeAttrGetValue(recorded);
    if (!mlirTypeIsAFunction(type)) continue;

    SourceSignature& signature = signatures[std::string(core::view(mlirStringAttrGetValue(name)))];
    for (intptr_t index = 0; index < mlirFunctionTypeGetNumInputs(type); ++index) {
      signature.inputs.push_back(describe(mlirFunctionTypeGetInput(type, index)));
    }
    for (intptr_t index = 0; index < mlirFunctionTypeGetNumResults(type); ++index) {
      signature.results.push_back(describe(mlirFunctionTypeGetResult(type, index)));
    }
  }
  return signatures;
}

}  // namespace safe_mlir::jit
