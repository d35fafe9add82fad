// safe_mlir._mlir_libs._mlirDialects: types of pdl and an attribute of gpu. It uses nothing of
// safe_mlir but the public header, as an extension from another project would.
#include <safe_mlir/adaptors.h>

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/PDL.h>
#include <pybind11/stl.h>

#include <array>
#include <optional>
#include <string>

namespace {

namespace py = pybind11;
using safe_mlir::adaptors::AttributeSubclass;
using safe_mlir::adaptors::TypeSubclass;

// MLIR aborts when asked for a type or attribute of a dialect that is not loaded.
MlirContext withDialect(MlirContext context, const char* name) {
  mlirContextGetOrLoadDialect(context, mlirStringRefCreateFromCString(name));
  return context;
}

struct PlainType {
  const char* name;
  bool (*isa)(MlirType);
  MlirType (*get)(MlirContext);
};

constexpr std::array kPlainTypes{
    PlainType{"AttributeType", mlirTypeIsAPDLAttributeType, mlirPDLAttributeTypeGet},
    PlainType{"OperationType", mlirTypeIsAPDLOperationType, mlirPDLOperationTypeGet},
    PlainType{"TypeType", mlirTypeIsAPDLTypeType, mlirPDLTypeTypeGet},
    PlainType{"ValueType", mlirTypeIsAPDLValueType, mlirPDLValueTypeGet},
};

void definePdl(const py::module_& scope) {
  const py::object base = TypeSubclass(scope, "PDLType", mlirTypeIsAPDLType).get_class();
  for (const PlainType& type : kPlainTypes) {
    TypeSubclass(scope, type.name, type.isa, base)
        .def_classmethod(
            "get",
            [get = type.get](const py::object& cls, MlirContext context) {
              return cls(get(withDialect(context, "pdl")));
            },
            py::arg("cls"), py::arg("context") = py::none());
  }
  TypeSubclass(scope, "RangeType", mlirTypeIsAPDLRangeType, base)
      .def_classmethod(
          "get",
          [](const py::object& cls, MlirType element) {
            if (!mlirTypeIsAPDLType(element) || mlirTypeIsAPDLRangeType(element)) {
              throw py::value_error("a range holds a pdl attribute, operation, type or value");
            }
            return cls(mlirPDLRangeTypeGet(element));
          },
          py::arg("cls"), py::arg("element_type"))
      .def_property_readonly("element_type", mlirPDLRangeTypeGetElementType);
}

// The C interface builds a gpu.object of anything; only the parser runs the verifier.
bool isGpuTarget(MlirAttribute target) {
  const MlirContext context = withDialect(mlirAttributeGetContext(target), "gpu");
  std::string text = "#gpu.object<";
  mlirAttributePrint(
      target,
      [](MlirStringRef part, void* to) {
        static_cast<std::string*>(to)->append(part.data, part.length);
      },
      &text);
  text += ", \"\">";
  const MlirDiagnosticHandlerID silence = mlirContextAttachDiagnosticHandler(
      context, [](MlirDiagnostic, void*) { return mlirLogicalResultSuccess(); }, nullptr, nullptr);
  const MlirAttribute parsed = mlirAttributeParseGet(context, {text.c_str(), text.size()});
  mlirContextDetachDiagnosticHandler(context, silence);
  return !mlirAttributeIsNull(parsed);
}

py::object getObject(const py::object& cls, MlirAttribute target, int format,
                     const py::bytes& object, std::optional<MlirAttribute> properties) {
  if (format < 1 || format > 4) {
    throw py::value_error("format must be 1 (offload), 2 (assembly), 3 (binary) or 4 (fatbin)");
  }
  if (properties && !mlirAttributeIsADictionary(*properties)) {
    throw py::value_error("properties must be a dictionary attribute");
  }
  if (!isGpuTarget(target)) throw py::value_error("target must be a GPU target, like #nvvm.target");
  const std::string_view bytes = object;
  return cls(mlirGPUObjectAttrGet(mlirAttributeGetContext(target), target, format,
                                  {bytes.data(), bytes.size()},
                                  properties.value_or(mlirAttributeGetNull())));
}

void defineGpu(const py::module_& scope) {
  AttributeSubclass(scope, "ObjectAttr", mlirAttributeIsAGPUObjectAttr)
      .def_classmethod("get", getObject, py::arg("cls"), py::arg("target"), py::arg("format"),
                       py::arg("object"), py::arg("properties") = py::none())
      .def_property_readonly("target", mlirGPUObjectAttrGetTarget)
      .def_property_readonly("format", mlirGPUObjectAttrGetFormat)
      .def_property_readonly("object",
                             [](MlirAttribute self) {
                               const MlirStringRef bytes = mlirGPUObjectAttrGetObject(self);
                               return py::bytes(bytes.data, bytes.length);
                             })
      .def_property_readonly("properties", mlirGPUObjectAttrGetProperties);
}

}  // namespace

PYBIND11_MODULE(_mlirDialects, module) {
  definePdl(module.def_submodule("pdl"));
  defineGpu(module.def_submodule("gpu"));
}
