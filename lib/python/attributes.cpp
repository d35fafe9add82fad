// Attribute, NamedAttribute and the builtin attributes that are not dense.
#include <map>

#include "core/affine.h"
#include "core/build.h"
#include "core/edit.h"
#include "mlir-c/BuiltinAttributes.h"
#include "mlir-c/BuiltinTypes.h"
#include "python/elements.h"

namespace safe_mlir::python {
namespace {

// Printing an integer takes time that is quadratic in its size.
constexpr size_t kMaxIntegerDigits = 1 << 14;

struct PyNamedAttribute : Wrapper {
  MlirNamedAttribute raw;
};

using Getter = py::object (*)(const PyAttribute&);

py::object getInteger(const PyType& type, py::handle value) {
  if (!mlirTypeIsAInteger(type.raw) && !mlirTypeIsAIndex(type.raw)) {
    throw py::value_error("an IntegerAttr needs an integer or index type");
  }
  // The usual case needs no digits: a small number, and a type with room for it and for a sign.
  if (PyLong_CheckExact(value.ptr()) &&
      (mlirTypeIsAIndex(type.raw) || mlirIntegerTypeGetWidth(type.raw) >= 32)) {
    int overflow = 0;
    const long number = PyLong_AsLongAndOverflow(value.ptr(), &overflow);
    if (number >= 0 && number <= INT32_MAX)
      return wrap(type.context(), mlirIntegerAttrGet(type.raw, number));
  }
  std::string digits = toString(owned(PyNumber_ToBase(value.ptr(), 16)));
  digits.erase(digits.find("0x"), 2);
  const MlirAttribute attribute = digits.size() > kMaxIntegerDigits
                                      ? MlirAttribute{}
                                      : native::integerAttribute(type.raw, digits);
  if (!attribute.ptr) throw py::value_error("the value does not fit " + Types::text(type));
  return wrap(type.context(), attribute);
}

py::object integerValue(const PyAttribute& self) {
  const std::string digits = native::integerValue(self.as(mlirAttributeIsAInteger));
  return owned(PyLong_FromString(digits.c_str(), nullptr, 16));
}

py::object floatValue(const PyAttribute& self) {
  return py::float_(mlirFloatAttrGetValueDouble(self.as(mlirAttributeIsAFloat)));
}

py::object boolValue(const PyAttribute& self) {
  return py::bool_(mlirBoolAttrGetValue(self.as(mlirAttributeIsABool)));
}

void bindNumbers(const py::module_& ir) {
  Attributes::declareKind(ir, "IntegerAttr", mlirAttributeIsAInteger, mlirIntegerAttrGetTypeID())
      .def_static("get", getInteger, "type"_a, "value"_a)
      .def_property_readonly("value", integerValue)
      .def("__int__", integerValue);

  Attributes::declareKind(ir, "BoolAttr", mlirAttributeIsABool, mlirIntegerAttrGetTypeID())
      .def_static(
          "get",
          [](bool value, py::handle argument) {
            const ResolvedContext context(argument);
            return wrap(*context, mlirBoolAttrGet(context->raw(), value));
          },
          "value"_a, "context"_a = py::none())
      .def_property_readonly("value", boolValue)
      .def("__bool__", boolValue);

  auto real =
      Attributes::declareKind(ir, "FloatAttr", mlirAttributeIsAFloat, mlirFloatAttrGetTypeID());
  real.def_static(
          "get",
          [](const PyType& type, double value, py::handle loc) {
            core::Context& context = type.context();
            const MlirLocation location = resolveLocation(loc, &context).in(context);
            return wrapDiagnosed(context, [&] {
              const MlirAttribute made = native::floatAttribute(location, type.raw, value);
              if (!made.ptr) throw core::Failure("Invalid attribute");
              return made;
            });
          },
          "type"_a, "value"_a, "loc"_a = py::none())
      .def_property_readonly("value", floatValue)
      .def("__float__", floatValue);
  for (const auto& [name, type] :
       {std::pair{"get_f32", &mlirF32TypeGet}, {"get_f64", &mlirF64TypeGet}}) {
    real.def_static(
        name,
        [type](double value, py::handle argument) {
          const ResolvedContext context(argument);
          return wrap(*context,
                      mlirFloatAttrDoubleGet(context->raw(), type(context->raw()), value));
        },
        "value"_a, "context"_a = py::none());
  }
}

void defineGetFromText(Attributes::Class& kind, MlirAttribute (*get)(MlirContext, MlirStringRef)) {
  kind.def_static(
      "get",
      [get](const std::string& value, py::handle argument) {
        const ResolvedContext context(argument);
        return wrap(*context, get(context->raw(), stringRef(value)));
      },
      "value"_a, "context"_a = py::none());
}

py::object getSymbolRef(py::handle symbols, py::handle argument) {
  const ResolvedContext context(argument);
  const auto names = convertEach(symbols, toString);
  if (names.empty()) throw py::value_error("a symbol reference needs at least one symbol");
  std::vector<MlirAttribute> nested;
  for (size_t i = 1; i < names.size(); ++i) {
    nested.push_back(mlirFlatSymbolRefAttrGet(context->raw(), stringRef(names[i])));
  }
  return wrap(*context, mlirSymbolRefAttrGet(context->raw(), stringRef(names.front()),
                                             nested.size(), nested.data()));
}

py::object symbolPath(const PyAttribute& self) {
  const MlirAttribute raw = self.as(mlirAttributeIsASymbolRef);
  py::list names;
  names.append(decode(core::view(mlirSymbolRefAttrGetRootReference(raw))));
  for (intptr_t i = 0; i < mlirSymbolRefAttrGetNumNestedReferences(raw); ++i) {
    const MlirAttribute nested = mlirSymbolRefAttrGetNestedReference(raw, i);
    names.append(decode(core::view(mlirSymbolRefAttrGetRootReference(nested))));
  }
  return names;
}

std::string_view stringValue(const PyAttribute& self) {
  return core::view(mlirStringAttrGetValue(self.as(mlirAttributeIsAString)));
}

void bindTexts(const py::module_& ir) {
  auto string =
      Attributes::declareKind(ir, "StringAttr", mlirAttributeIsAString, mlirStringAttrGetTypeID());
  defineGetFromText(string, mlirStringAttrGet);
  string
      .def_static(
          "get_typed",
          [](const PyType& type, const std::string& value) {
            core::Context& context = type.context();
            return wrap(context,
                        context.bounded(mlirStringAttrTypedGet(type.raw, stringRef(value))));
          },
          "type"_a, "value"_a)
      .def_property_readonly("value", Getter([](const PyAttribute& self) -> py::object {
                               return decode(stringValue(self));
                             }))
      .def_property_readonly("value_bytes", Getter([](const PyAttribute& self) -> py::object {
                               return py::bytes(stringValue(self));
                             }));

  Attributes::declareKind(ir, "SymbolRefAttr", mlirAttributeIsASymbolRef,
                          mlirSymbolRefAttrGetTypeID())
      .def_static("get", getSymbolRef, "symbols"_a, "context"_a = py::none())
      .def_property_readonly("value", symbolPath);

  auto flat = Attributes::declareKind(ir, "FlatSymbolRefAttr", mlirAttributeIsAFlatSymbolRef,
                                      mlirSymbolRefAttrGetTypeID());
  defineGetFromText(flat, mlirFlatSymbolRefAttrGet);
  flat.def_property_readonly("value", Getter([](const PyAttribute& self) -> py::object {
                               return decode(core::view(mlirFlatSymbolRefAttrGetValue(
                                   self.as(mlirAttributeIsAFlatSymbolRef))));
                             }));
}

py::object getDictionary(py::handle value, py::handle argument) {
  const ResolvedContext context(argument);
  std::vector<MlirNamedAttribute> entries;
  for (const auto& [name, attribute] : attributesIn(value, *context)) {
    entries.push_back(core::namedAttribute(*context, name, attribute));
  }
  return wrap(*context, context->bounded(
                            mlirDictionaryAttrGet(context->raw(), entries.size(), entries.data())));
}

py::object getArray(py::handle attributes, py::handle argument) {
  const ResolvedContext context(argument);
  const auto items = Attributes::each(attributes, *context);
  return wrap(*context,
              context->bounded(mlirArrayAttrGet(context->raw(), items.size(), items.data())));
}

intptr_t arraySize(const PyAttribute& self) {
  return mlirArrayAttrGetNumElements(self.as(mlirAttributeIsAArray));
}

intptr_t dictionarySize(const PyAttribute& self) {
  return mlirDictionaryAttrGetNumElements(self.as(mlirAttributeIsADictionary));
}

MlirAttribute lookUp(const PyAttribute& self, const std::string& name) {
  return mlirDictionaryAttrGetElementByName(self.as(mlirAttributeIsADictionary), stringRef(name));
}

void bindContainers(const py::module_& ir) {
  Attributes::declareKind(ir, "UnitAttr", mlirAttributeIsAUnit, mlirUnitAttrGetTypeID())
      .def_static(
          "get",
          [](py::handle argument) {
            const ResolvedContext context(argument);
            return wrap(*context, mlirUnitAttrGet(context->raw()));
          },
          "context"_a = py::none());

  Attributes::declareKind(ir, "TypeAttr", mlirAttributeIsAType, mlirTypeAttrGetTypeID())
      .def_static(
          "get",
          [](const PyType& type, py::handle argument) {
            if (!argument.is_none()) type.in(*ResolvedContext(argument));
            return wrap(type.context(), type.context().bounded(mlirTypeAttrGet(type.raw)));
          },
          "value"_a, "context"_a = py::none())
      .def_property_readonly("value", Getter([](const PyAttribute& self) {
                               return wrap(self.context(),
                                           mlirTypeAttrGetValue(self.as(mlirAttributeIsAType)));
                             }));

  auto array =
      Attributes::declareKind(ir, "ArrayAttr", mlirAttributeIsAArray, mlirArrayAttrGetTypeID());
  defineIteration(ir, array, "ArrayAttributeIterator");
  array.def_static("get", getArray, "attributes"_a, "context"_a = py::none())
      .def("__add__",
           [](py::handle self, py::handle more) {
             return getArray(joined(self, more), unwrap<PyAttribute>(self).keeps);
           })
      .def("__len__", arraySize)
      .def("__getitem__", [](const PyAttribute& self, intptr_t index) {
        return wrap(self.context(),
                    mlirArrayAttrGetElement(self.raw, core::position(index, arraySize(self))));
      });

  Attributes::declareKind(ir, "DictAttr", mlirAttributeIsADictionary, mlirDictionaryAttrGetTypeID())
      .def_static("get", getDictionary, "value"_a = py::none(), "context"_a = py::none())
      .def("__len__", dictionarySize)
      .def("__contains__",
           [](const PyAttribute& self, const std::string& name) {
             return lookUp(self, name).ptr != nullptr;
           })
      .def("__getitem__",
           [](const PyAttribute& self, const std::string& name) {
             const MlirAttribute found = lookUp(self, name);
             if (!found.ptr) throwMissingKey(name);
             return wrap(self.context(), found);
           })
      .def("__getitem__", [](const PyAttribute& self, intptr_t index) {
        index = core::position(index, dictionarySize(self));
        return wrapNamed(self.context(), mlirDictionaryAttrGetElement(self.raw, index));
      });
}

py::object getStrided(int64_t offset, const std::vector<int64_t>& strides, py::handle argument) {
  const ResolvedContext context(argument);
  return wrap(*context,
              mlirStridedLayoutAttrGet(context->raw(), offset, strides.size(), strides.data()));
}

void bindStridedLayout(const py::module_& ir) {
  Attributes::declareKind(ir, "StridedLayoutAttr", mlirAttributeIsAStridedLayout,
                          mlirStridedLayoutAttrGetTypeID())
      .def_static(
          "get",
          [](int64_t offset, py::handle strides, py::handle context) {
            return getStrided(offset, convertEach(strides, toInteger), context);
          },
          "offset"_a, "strides"_a, "context"_a = py::none())
      .def_static(
          "get_fully_dynamic",
          [](int64_t rank, py::handle context) {
            const int64_t unknown = mlirShapedTypeGetDynamicStrideOrOffset();
            return getStrided(unknown, std::vector(core::affine::count(rank), unknown), context);
          },
          "rank"_a, "context"_a = py::none())
      .def_property_readonly(
          "offset", Getter([](const PyAttribute& self) -> py::object {
            return py::int_(mlirStridedLayoutAttrGetOffset(self.as(mlirAttributeIsAStridedLayout)));
          }))
      .def_property_readonly("strides", Getter([](const PyAttribute& self) -> py::object {
                               const MlirAttribute raw = self.as(mlirAttributeIsAStridedLayout);
                               py::list strides;
                               for (intptr_t i = 0; i < mlirStridedLayoutAttrGetNumStrides(raw);
                                    ++i) {
                                 strides.append(mlirStridedLayoutAttrGetStride(raw, i));
                               }
                               return strides;
                             }));
}

void bindOpaque(const py::module_& ir) {
  Attributes::declareKind(ir, "OpaqueAttr", mlirAttributeIsAOpaque, mlirOpaqueAttrGetTypeID())
      .def_static(
          "get",
          [](const std::string& dialect, const py::buffer& buffer, const PyType& type,
             py::handle argument) {
            core::Context& context = type.context();
            if (!argument.is_none()) type.in(*ResolvedContext(argument));
            const std::string data = py::bytes(owned(PyBytes_FromObject(buffer.ptr())));
            return wrap(context,
                        context.bounded(mlirOpaqueAttrGet(context.raw(), stringRef(dialect),
                                                          data.size(), data.data(), type.raw)));
          },
          "dialect_namespace"_a, "buffer"_a, "type"_a, "context"_a = py::none())
      .def_property_readonly("dialect_namespace", Getter([](const PyAttribute& self) -> py::object {
                               return decode(core::view(mlirOpaqueAttrGetDialectNamespace(
                                   self.as(mlirAttributeIsAOpaque))));
                             }))
      .def_property_readonly(
          "data", Getter([](const PyAttribute& self) -> py::object {
            return py::bytes(core::view(mlirOpaqueAttrGetData(self.as(mlirAttributeIsAOpaque))));
          }));
}

}  // namespace

py::object wrap(core::Context& context, MlirAttribute attribute) {
  return Attributes::cast(context, attribute);
}

py::object wrapNamed(core::Context& context, MlirNamedAttribute named) {
  return make(PyNamedAttribute{{wrap(context)}, named});
}

std::map<std::string, MlirAttribute> attributesIn(py::handle dictionary,
                                                  const core::Context& context) {
  std::map<std::string, MlirAttribute> attributes;
  if (dictionary.is_none()) return attributes;
  if (!PyDict_Check(dictionary.ptr())) throwExpected(&PyDict_Type, dictionary);
  for (const auto& [name, attribute] : py::reinterpret_borrow<py::dict>(dictionary)) {
    const MlirAttribute raw = unwrap<PyAttribute>(attribute).in(context);
    attributes[toString(name)] = raw;
  }
  return attributes;
}

void bindAttributes(py::module_& ir) {
  declare<PyNamedAttribute>(ir, "NamedAttribute", "An attribute with its name.")
      .def_property_readonly(
          "name", [](const PyNamedAttribute& self) { return decode(core::view(self.raw.name)); })
      .def_property_readonly("attr",
                             [](const PyNamedAttribute& self) {
                               return wrap(*ResolvedContext(self.keeps), self.raw.attribute);
                             })
      .def("__repr__", [](const PyNamedAttribute& self) {
        return decode("NamedAttribute(" + std::string(core::view(self.raw.name)) + "=" +
                      core::printed(mlirAttributePrint, self.raw.attribute) + ")");
      });

  Attributes::declareBase(ir, "Attribute", "Constant data.", core::parseAttribute)
      .def_property_readonly("type", Getter([](const PyAttribute& self) {
                               return wrap(self.context(), mlirAttributeGetType(self.raw));
                             }))
      .def("get_named", [](const PyAttribute& self, const std::string& name) {
        return wrapNamed(self.context(), core::namedAttribute(self.context(), name, self.raw));
      });
  bindNumbers(ir);
  bindTexts(ir);
  bindContainers(ir);
  bindStridedLayout(ir);
  bindOpaque(ir);
}

}  // namespace safe_mlir::python
