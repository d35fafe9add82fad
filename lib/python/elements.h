// What types, attributes and affine objects have in common: a base class, and subclasses chosen by
// a C API test.
#pragma once

#include "python/ir.h"

namespace safe_mlir::python {

template <class Raw>
struct ElementTraits;

template <>
struct ElementTraits<MlirType> {
  static constexpr const char* kNoun = "type";
  static constexpr const char* kCastArgument = "cast_from_type";
  static constexpr const char* kCapsule = MLIR_PYTHON_CAPSULE_TYPE;
  static constexpr auto kPrint = mlirTypePrint;
  static constexpr auto kContext = mlirTypeGetContext;
  static constexpr auto kTypeId = mlirTypeGetTypeID;
};

template <>
struct ElementTraits<MlirAttribute> {
  static constexpr const char* kNoun = "attribute";
  static constexpr const char* kCastArgument = "cast_from_attr";
  static constexpr const char* kCapsule = MLIR_PYTHON_CAPSULE_ATTRIBUTE;
  static constexpr auto kPrint = mlirAttributePrint;
  static constexpr auto kContext = mlirAttributeGetContext;
  static constexpr auto kTypeId = mlirAttributeGetTypeID;
};

template <class Raw>
class Elements {
 public:
  using Contents = Uniqued<Raw>;
  using Class = py::class_<Contents>;
  using Traits = ElementTraits<Raw>;

  static py::object downcast(core::Context& context, Raw raw) {
    if (!raw.ptr) return py::none();
    PyTypeObject* type = classOf<Contents>;
    MlirTypeID id{};
    if constexpr (requires { Traits::kTypeId; }) id = Traits::kTypeId(raw);
    for (auto kind = kinds.rbegin(); kind != kinds.rend(); ++kind) {
      if ((kind->id.ptr && kind->id.ptr != id.ptr) || !kind->matches(raw)) continue;
      type = kind->type;
      break;
    }
    return make(Contents{{wrap(context)}, raw}, type);
  }

  static py::object cast(core::Context& context, Raw raw) {
    return raw.ptr ? castElement(Traits::kTypeId(raw), downcast(context, raw)) : py::none();
  }

  static Class declareUniqued(const py::module_& ir, const char* name, const char* doc) {
    Class base = declare<Contents>(ir, name, doc);
    base.def_property_readonly(
            "context", +[](const Contents& self) { return self.keeps; })
        .def(
            "__str__", +[](const Contents& self) -> py::object { return decode(text(self)); })
        .def("dump", [](const Contents& self) { writeTo("stderr", text(self) + "\n"); })
        .def("__repr__", [](py::handle self) {
          const std::string body = text(unwrap<Contents>(self));
          return decode(toString(py::type::of(self).attr("__name__")) + "(" + body + ")");
        });
    const auto address = [](py::handle self) { return unwrap<Contents>(self).raw.ptr; };
    defineIdentity(base, address);
    defineCapsule(base, Traits::kCapsule, address);
    defineCapsuleFactory(base, Traits::kCapsule, [](void* address) {
      Raw raw{address};
      core::Context& context = liveContext(Traits::kContext(raw));
      if constexpr (requires { context.bounded(raw); }) context.bounded(raw);
      return downcast(context, raw);
    });
    return base;
  }

  // Type or Attribute.
  static Class declareBase(const py::module_& ir, const char* name, const char* doc,
                           Raw (*parse)(core::Context&, const std::string&)) {
    Class base = declareUniqued(ir, name, doc);
    defineCast(base, [](Raw) { return true; });
    base.def_static(
            "parse",
            [parse](const std::string& text, py::handle argument) {
              const ResolvedContext context(argument);
              return wrapDiagnosed(*context, [&] { return parse(*context, text); });
            },
            "asm"_a, "context"_a = py::none())
        .def_property_readonly(
            "typeid", +[](const Contents& self) { return wrap(Traits::kTypeId(self.raw)); })
        .def(
            "maybe_downcast", +[](const Contents& self) { return cast(self.context(), self.raw); });
    return base;
  }

  // Declare a class after its base: the last one that matches is the most specific.
  static Class declareKind(const py::module_& ir, const char* name, bool (*matches)(Raw),
                           py::handle base = root()) {
    Class kind = derive<Contents>(ir, name, base);
    defineCast(kind, matches);
    kind.def_static(
        "isinstance", [matches](const Contents& other) { return matches(other.raw); }, "other"_a);
    kinds.push_back({matches, asType(kind)});
    return kind;
  }

  // The same, for a class whose instances all have the TypeID `id`.
  static Class declareKind(const py::module_& ir, const char* name, bool (*matches)(Raw),
                           MlirTypeID id, py::handle base = root()) {
    Class kind = declareKind(ir, name, matches, base);
    kind.attr("static_typeid") = wrap(id);
    kinds.back().id = id;
    return kind;
  }

  // The contents of each item of `iterable`, all of which must belong to `context`.
  static std::vector<Raw> each(py::handle iterable, const core::Context& context) {
    return convertEach(iterable,
                       [&](py::handle item) { return unwrap<Contents>(item).in(context); });
  }

  static std::string text(const Contents& self) { return core::printed(Traits::kPrint, self.raw); }

 private:
  struct Kind {
    bool (*matches)(Raw);
    PyTypeObject* type;
    MlirTypeID id{};  // If not null, a quicker way to rule the kind out.
  };

  static py::handle root() { return reinterpret_cast<PyObject*>(classOf<Contents>); }

  static void defineCast(py::handle bound, bool (*matches)(Raw)) {
    defineInit(
        bound,
        [bound, matches](py::handle self, const Contents& from) {
          if (!matches(from.raw)) {
            throw py::value_error(std::string("Cannot cast ") + Traits::kNoun + " to " +
                                  asType(bound)->tp_name + " (from " + text(from) + ")");
          }
          emplace<Contents>(self, from);
        },
        py::arg(Traits::kCastArgument));
  }

  static inline std::vector<Kind> kinds;
};

using Types = Elements<MlirType>;
using Attributes = Elements<MlirAttribute>;

}  // namespace safe_mlir::python
