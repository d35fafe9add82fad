// Type, TypeID and the builtin types.
#include "core/build.h"
#include "core/edit.h"
#include "llvm/ADT/SmallVector.h"
#include "mlir-c/BuiltinAttributes.h"
#include "mlir-c/BuiltinTypes.h"
#include "python/elements.h"

namespace safe_mlir::python {
namespace {

constexpr int64_t kMaxIntegerWidth = (1 << 24) - 1;

struct PyTypeId : Wrapper {
  MlirTypeID raw;
};

using Getter = py::object (*)(const PyType&);
using OptionalAttribute = std::optional<PyAttribute>;

// Defines a property whose value is `get` of a type for which `matches` holds.
template <class Result>
void defineProperty(Types::Class& kind, const char* name, bool (*matches)(MlirType),
                    Result (*get)(MlirType)) {
  kind.def_property_readonly(name, [matches, get](const PyType& self) {
    if constexpr (std::is_arithmetic_v<Result>) {
      return get(self.as(matches));
    } else {
      return wrap(self.context(), get(self.as(matches)));
    }
  });
}

void defineSingleton(const py::module_& ir, const char* name, bool (*matches)(MlirType),
                     MlirType (*get)(MlirContext), MlirTypeID id, py::handle base) {
  Types::declareKind(ir, name, matches, id, base)
      .def_static(
          "get",
          [get](py::handle argument) {
            const ResolvedContext context(argument);
            return wrap(*context, get(context->raw()));
          },
          "context"_a = py::none());
}

void bindScalars(const py::module_& ir, py::handle base) {
  auto integer =
      Types::declareKind(ir, "IntegerType", mlirTypeIsAInteger, mlirIntegerTypeGetTypeID());
  for (const auto& [name, get] : {std::pair{"get_signless", &mlirIntegerTypeGet},
                                  {"get_signed", &mlirIntegerTypeSignedGet},
                                  {"get_unsigned", &mlirIntegerTypeUnsignedGet}}) {
    integer.def_static(
        name,
        [get](int64_t width, py::handle argument) {
          const ResolvedContext context(argument);
          if (width < 0 || width > kMaxIntegerWidth) {
            throw py::value_error("an integer's width must be from 0 to " +
                                  std::to_string(kMaxIntegerWidth));
          }
          return wrap(*context, get(context->raw(), width));
        },
        "width"_a, "context"_a = py::none());
  }
  defineProperty(integer, "width", mlirTypeIsAInteger, mlirIntegerTypeGetWidth);
  defineProperty(integer, "is_signless", mlirTypeIsAInteger, mlirIntegerTypeIsSignless);
  defineProperty(integer, "is_signed", mlirTypeIsAInteger, mlirIntegerTypeIsSigned);
  defineProperty(integer, "is_unsigned", mlirTypeIsAInteger, mlirIntegerTypeIsUnsigned);

  defineSingleton(ir, "IndexType", mlirTypeIsAIndex, mlirIndexTypeGet, mlirIndexTypeGetTypeID(),
                  base);
  defineSingleton(ir, "NoneType", mlirTypeIsANone, mlirNoneTypeGet, mlirNoneTypeGetTypeID(), base);
  auto real = Types::declareKind(ir, "FloatType", mlirTypeIsAFloat);
  defineProperty(real, "width", mlirTypeIsAFloat, mlirFloatTypeGetWidth);
  defineSingleton(ir, "BF16Type", mlirTypeIsABF16, mlirBF16TypeGet, mlirBFloat16TypeGetTypeID(),
                  real);
  defineSingleton(ir, "F16Type", mlirTypeIsAF16, mlirF16TypeGet, mlirFloat16TypeGetTypeID(), real);
  defineSingleton(ir, "F32Type", mlirTypeIsAF32, mlirF32TypeGet, mlirFloat32TypeGetTypeID(), real);
  defineSingleton(ir, "F64Type", mlirTypeIsAF64, mlirF64TypeGet, mlirFloat64TypeGetTypeID(), real);
  defineSingleton(ir, "FloatTF32Type", mlirTypeIsATF32, mlirTF32TypeGet,
                  mlirFloatTF32TypeGetTypeID(), real);
#define SAFE_MLIR_FLOAT(Name)                                               \
  defineSingleton(ir, #Name "Type", mlirTypeIsA##Name, mlir##Name##TypeGet, \
                  mlir##Name##TypeGetTypeID(), real)
  SAFE_MLIR_FLOAT(Float4E2M1FN);
  SAFE_MLIR_FLOAT(Float6E2M3FN);
  SAFE_MLIR_FLOAT(Float6E3M2FN);
  SAFE_MLIR_FLOAT(Float8E3M4);
  SAFE_MLIR_FLOAT(Float8E4M3);
  SAFE_MLIR_FLOAT(Float8E4M3B11FNUZ);
  SAFE_MLIR_FLOAT(Float8E4M3FN);
  SAFE_MLIR_FLOAT(Float8E4M3FNUZ);
  SAFE_MLIR_FLOAT(Float8E5M2);
  SAFE_MLIR_FLOAT(Float8E5M2FNUZ);
  SAFE_MLIR_FLOAT(Float8E8M0FNU);
#undef SAFE_MLIR_FLOAT

  auto complex =
      Types::declareKind(ir, "ComplexType", mlirTypeIsAComplex, mlirComplexTypeGetTypeID());
  complex.def_static(
      "get", Getter([](const PyType& element) {
        if (!mlirTypeIsAInteger(element.raw) && !mlirTypeIsAFloat(element.raw)) {
          throw py::value_error("the parts of a complex number must be integers or floats");
        }
        return wrap(element.context(), mlirComplexTypeGet(element.raw));
      }));
  defineProperty(complex, "element_type", mlirTypeIsAComplex, mlirComplexTypeGetElementType);
}

MlirType ranked(const PyType& self) {
  if (!mlirShapedTypeHasRank(self.as(mlirTypeIsAShaped))) {
    throw py::value_error("the type has no rank");
  }
  return self.raw;
}

intptr_t dimension(const PyType& self, intptr_t index) {
  return core::position(index, mlirShapedTypeGetRank(ranked(self)));
}

// Builds a type of `element`s through one of MLIR's checked constructors, which `get` calls.
py::object checked(const PyType& element, py::handle loc,
                   llvm::function_ref<MlirType(MlirLocation)> get) {
  core::Context& context = element.context();
  const MlirLocation location = resolveLocation(loc, &context).in(context);
  return wrapDiagnosed(context, [&] {
    const MlirType type = get(location);
    if (!type.ptr) throw core::Failure("Invalid type");
    return context.bounded(type);
  });
}

MlirAttribute orNull(const OptionalAttribute& attribute, const PyType& element) {
  return attribute ? attribute->in(element.context()) : MlirAttribute{};
}

py::object getVector(py::handle shape, const PyType& element, py::handle scalable,
                     py::handle scalableDims, py::handle loc) {
  const auto sizes = convertEach(shape, toInteger);
  llvm::SmallVector<bool> flags;
  for (const py::object& flag : itemsOf(scalable)) flags.push_back(py::bool_(flag));
  if (scalable.is_none()) flags.resize(sizes.size());
  if (flags.size() != sizes.size()) throw py::value_error("'scalable' needs a flag per dimension");
  for (const int64_t index : convertEach(scalableDims, toInteger)) {
    flags[core::position(index, flags.size())] = true;
  }
  return checked(element, loc, [&](MlirLocation location) {
    return mlirVectorTypeGetScalableChecked(location, sizes.size(), sizes.data(), flags.data(),
                                            element.raw);
  });
}

py::object getMemRef(py::handle shape, const PyType& element, const OptionalAttribute& layout,
                     const OptionalAttribute& space, py::handle loc) {
  const auto sizes = convertEach(shape, toInteger);
  if (layout && !mlirAttributeIsAAffineMap(layout->raw) &&
      !mlirAttributeIsAStridedLayout(layout->raw)) {
    throw py::value_error("a memref's layout must be an affine map or a strided layout");
  }
  return checked(element, loc, [&](MlirLocation location) {
    return mlirMemRefTypeGetChecked(location, element.raw, sizes.size(), sizes.data(),
                                    orNull(layout, element), orNull(space, element));
  });
}

void bindShaped(const py::module_& ir) {
  const auto noLocation = "loc"_a = py::none();
  auto shaped = Types::declareKind(ir, "ShapedType", mlirTypeIsAShaped);
  defineProperty(shaped, "element_type", mlirTypeIsAShaped, mlirShapedTypeGetElementType);
  defineProperty(shaped, "has_rank", mlirTypeIsAShaped, mlirShapedTypeHasRank);
  defineProperty(shaped, "has_static_shape", mlirTypeIsAShaped, mlirShapedTypeHasStaticShape);
  shaped
      .def_property_readonly("rank", Getter([](const PyType& self) -> py::object {
                               return py::int_(mlirShapedTypeGetRank(ranked(self)));
                             }))
      .def_property_readonly("shape", Getter([](const PyType& self) -> py::object {
                               py::list sizes;
                               for (intptr_t i = 0; i < mlirShapedTypeGetRank(ranked(self)); ++i) {
                                 sizes.append(mlirShapedTypeGetDimSize(self.raw, i));
                               }
                               return sizes;
                             }))
      .def(
          "get_dim_size",
          [](const PyType& self, intptr_t index) {
            return mlirShapedTypeGetDimSize(self.raw, dimension(self, index));
          },
          "dim"_a)
      .def(
          "is_dynamic_dim",
          [](const PyType& self, intptr_t index) {
            return mlirShapedTypeIsDynamicDim(self.raw, dimension(self, index));
          },
          "dim"_a)
      .def_static("is_dynamic_size", mlirShapedTypeIsDynamicSize, "dim_size"_a)
      .def_static("is_static_size", mlirShapedTypeIsStaticSize, "dim_size"_a)
      .def_static("is_dynamic_stride_or_offset", mlirShapedTypeIsDynamicStrideOrOffset,
                  "dim_size"_a)
      .def_static("is_static_stride_or_offset", mlirShapedTypeIsStaticStrideOrOffset, "dim_size"_a)
      .def_static("get_dynamic_size", mlirShapedTypeGetDynamicSize)
      .def_static("get_dynamic_stride_or_offset", mlirShapedTypeGetDynamicStrideOrOffset);

  auto vector =
      Types::declareKind(ir, "VectorType", mlirTypeIsAVector, mlirVectorTypeGetTypeID(), shaped);
  vector.def_static("get", getVector, "shape"_a, "element_type"_a, py::kw_only(),
                    "scalable"_a = py::none(), "scalable_dims"_a = py::none(), noLocation);
  defineProperty(vector, "scalable", mlirTypeIsAVector, mlirVectorTypeIsScalable);
  vector.def_property_readonly("scalable_dims", Getter([](const PyType& self) -> py::object {
                                 py::list flags;
                                 for (intptr_t i = 0;
                                      i < mlirShapedTypeGetRank(self.as(mlirTypeIsAVector)); ++i) {
                                   flags.append(mlirVectorTypeIsDimScalable(self.raw, i));
                                 }
                                 return flags;
                               }));

  auto tensor = Types::declareKind(ir, "RankedTensorType", mlirTypeIsARankedTensor,
                                   mlirRankedTensorTypeGetTypeID(), shaped);
  tensor.def_static(
      "get",
      [](py::handle shape, const PyType& element, const OptionalAttribute& encoding,
         py::handle loc) {
        const auto sizes = convertEach(shape, toInteger);
        return checked(element, loc, [&](MlirLocation location) {
          return mlirRankedTensorTypeGetChecked(location, sizes.size(), sizes.data(), element.raw,
                                                orNull(encoding, element));
        });
      },
      "shape"_a, "element_type"_a, "encoding"_a = py::none(), noLocation);
  defineProperty(tensor, "encoding", mlirTypeIsARankedTensor, mlirRankedTensorTypeGetEncoding);

  Types::declareKind(ir, "UnrankedTensorType", mlirTypeIsAUnrankedTensor,
                     mlirUnrankedTensorTypeGetTypeID(), shaped)
      .def_static(
          "get",
          [](const PyType& element, py::handle loc) {
            return checked(element, loc, [&](MlirLocation location) {
              return mlirUnrankedTensorTypeGetChecked(location, element.raw);
            });
          },
          "element_type"_a, noLocation);

  auto memref =
      Types::declareKind(ir, "MemRefType", mlirTypeIsAMemRef, mlirMemRefTypeGetTypeID(), shaped);
  memref.def_static("get", getMemRef, "shape"_a, "element_type"_a, "layout"_a = py::none(),
                    "memory_space"_a = py::none(), noLocation);
  defineProperty(memref, "layout", mlirTypeIsAMemRef, mlirMemRefTypeGetLayout);
  defineProperty(memref, "memory_space", mlirTypeIsAMemRef, mlirMemRefTypeGetMemorySpace);

  auto unranked = Types::declareKind(ir, "UnrankedMemRefType", mlirTypeIsAUnrankedMemRef,
                                     mlirUnrankedMemRefTypeGetTypeID(), shaped);
  unranked.def_static(
      "get",
      [](const PyType& element, const OptionalAttribute& space, py::handle loc) {
        return checked(element, loc, [&](MlirLocation location) {
          return mlirUnrankedMemRefTypeGetChecked(location, element.raw, orNull(space, element));
        });
      },
      "element_type"_a, "memory_space"_a, noLocation);
  defineProperty(unranked, "memory_space", mlirTypeIsAUnrankedMemRef,
                 mlirUnrankedMemrefGetMemorySpace);
}

void bindAggregates(const py::module_& ir) {
  auto tuple = Types::declareKind(ir, "TupleType", mlirTypeIsATuple, mlirTupleTypeGetTypeID());
  tuple
      .def_static(
          "get_tuple",
          [](py::handle elements, py::handle argument) {
            const ResolvedContext context(argument);
            const auto types = Types::each(elements, *context);
            return wrap(*context, context->bounded(mlirTupleTypeGet(context->raw(), types.size(),
                                                                    types.data())));
          },
          "elements"_a, "context"_a = py::none())
      .def(
          "get_type",
          [](const PyType& self, intptr_t index) {
            index = core::position(index, mlirTupleTypeGetNumTypes(self.as(mlirTypeIsATuple)));
            return wrap(self.context(), mlirTupleTypeGetType(self.raw, index));
          },
          "pos"_a);
  defineProperty(tuple, "num_types", mlirTypeIsATuple, mlirTupleTypeGetNumTypes);

  auto function =
      Types::declareKind(ir, "FunctionType", mlirTypeIsAFunction, mlirFunctionTypeGetTypeID());
  function.def_static(
      "get",
      [](py::handle inputs, py::handle results, py::handle argument) {
        const ResolvedContext context(argument);
        const auto in = Types::each(inputs, *context);
        const auto out = Types::each(results, *context);
        return wrap(*context, context->bounded(mlirFunctionTypeGet(
                                  context->raw(), in.size(), in.data(), out.size(), out.data())));
      },
      "inputs"_a, "results"_a, "context"_a = py::none());
  for (const auto& [name, count, get] :
       {std::tuple{"inputs", &mlirFunctionTypeGetNumInputs, &mlirFunctionTypeGetInput},
        {"results", &mlirFunctionTypeGetNumResults, &mlirFunctionTypeGetResult}}) {
    function.def_property_readonly(name, [count, get](const PyType& self) {
      py::list types;
      for (intptr_t i = 0; i < count(self.as(mlirTypeIsAFunction)); ++i) {
        types.append(wrap(self.context(), get(self.raw, i)));
      }
      return types;
    });
  }
}

void bindOpaque(const py::module_& ir) {
  auto opaque = Types::declareKind(ir, "OpaqueType", mlirTypeIsAOpaque, mlirOpaqueTypeGetTypeID());
  opaque.def_static(
      "get",
      [](const std::string& dialect, const std::string& data, py::handle argument) {
        const ResolvedContext context(argument);
        return wrap(*context,
                    mlirOpaqueTypeGet(context->raw(), stringRef(dialect), stringRef(data)));
      },
      "dialect_namespace"_a, "buffer"_a, "context"_a = py::none());
  for (const auto& [name, get] :
       {std::pair{"dialect_namespace", &mlirOpaqueTypeGetDialectNamespace},
        {"data", &mlirOpaqueTypeGetData}}) {
    opaque.def_property_readonly(name, [get](const PyType& self) {
      return decode(core::view(get(self.as(mlirTypeIsAOpaque))));
    });
  }
}

// For the classes that Python code gives to a dialect's types.
py::object typesIn(const PyType& type) {
  py::list parts;
  for (const MlirType part : native::typesIn(type.raw)) parts.append(wrap(type.context(), part));
  return parts;
}

}  // namespace

py::object wrap(core::Context& context, MlirType type) { return Types::cast(context, type); }
py::object wrap(MlirTypeID id) { return make(PyTypeId{{}, id}); }

void bindTypes(py::module_& ir) {
  const auto id = declare<PyTypeId>(ir, "TypeID", "Identifies a kind of type or attribute.");
  const auto address = [](py::handle self) { return unwrap<PyTypeId>(self).raw.ptr; };
  defineIdentity(id, address);
  defineCapsule(id, MLIR_PYTHON_CAPSULE_TYPEID, address);
  defineCapsuleFactory(id, MLIR_PYTHON_CAPSULE_TYPEID,
                       [](void* raw) { return wrap(MlirTypeID{raw}); });

  bindScalars(ir, Types::declareBase(ir, "Type", "The type of a value.", core::parseType));
  bindShaped(ir);
  bindAggregates(ir);
  bindOpaque(ir);
  ir.def("_types_in", typesIn);
}

}  // namespace safe_mlir::python
