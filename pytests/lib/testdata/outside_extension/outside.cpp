// Uses every kind of member and every caster that the adaptor header offers.
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <safe_mlir/adaptors.h>

#include <vector>

namespace py = pybind11;
namespace adaptors = safe_mlir::adaptors;

PYBIND11_MODULE(outside, module) {
  adaptors::TypeSubclass(module, "Tuple", mlirTypeIsATuple)
      .def_classmethod(
          "get",
          [](const py::object& cls, const std::vector<MlirType>& parts, MlirContext context) {
            for (const MlirType part : parts) {
              adaptors::require_same_context(mlirTypeGetContext(part), context);
            }
            return cls(mlirTupleTypeGet(context, parts.size(), parts.data()));
          },
          py::arg("cls"), py::arg("parts"), py::arg("context") = py::none())
      .def_staticmethod("same", mlirTypeEqual)
      .def("starts_with",
           [](MlirType self, MlirType part) {
             return mlirTupleTypeGetNumTypes(self) > 0 &&
                    mlirTypeEqual(mlirTupleTypeGetType(self, 0), part);
           })
      .def_property_readonly("size", mlirTupleTypeGetNumTypes);
  adaptors::AttributeSubclass(module, "Flag", mlirAttributeIsABool)
      .def_property_readonly("on", mlirBoolAttrGetValue);

  module.def("first_operation",
             [](MlirModule of) { return mlirBlockGetFirstOperation(mlirModuleGetBody(of)); });
  module.def("location", mlirOperationGetLocation);
  module.def("context", mlirLocationGetContext);
  module.def("type", mlirValueGetType);
  module.def("result", [](MlirOperation op, intptr_t index) {
    if (index < 0 || index >= mlirOperationGetNumResults(op)) throw py::index_error();
    return mlirOperationGetResult(op, index);
  });
}
