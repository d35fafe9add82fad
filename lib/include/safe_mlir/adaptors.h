// For dialect extensions: pure Python subclasses of safe_mlir's Type and Attribute.
#pragma once

#include <safe_mlir/casters.h>

#include <string>
#include <utility>

namespace safe_mlir::adaptors {
namespace detail {

// Raises ValueError if the handles that it is shown belong to more than one context.
class OneContext {
 public:
  void add(py::handle argument) {
    if (!PyList_Check(argument.ptr()) && !PyTuple_Check(argument.ptr())) return add_one(argument);
    for (const py::handle item : py::tuple(py::reinterpret_borrow<py::object>(argument))) {
      add_one(item);
    }
  }

 private:
  void add_one(py::handle object) {
    add_as<MlirType, MlirAttribute, MlirContext, MlirLocation, MlirValue, MlirOperation,
           MlirModule>(object);
  }

  template <typename Handle, typename... Others>
  void add_as(py::handle object) {
    if (holds<Handle>(object)) {
      const MlirContext context = Traits<Handle>::context(unwrap<Handle>(object));
      if (seen_.ptr != nullptr && seen_.ptr != context.ptr) {
        throw py::value_error("the arguments belong to different contexts");
      }
      seen_ = context;
    } else if constexpr (sizeof...(Others) > 0) {
      add_as<Others...>(object);
    }
  }

  MlirContext seen_{};
};

inline py::object builtin(const char* name) { return py::module_::import("builtins").attr(name); }

inline py::object as_method(const py::object& function) {
  PyObject* method = PyInstanceMethod_New(function.ptr());
  if (method == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(method);
}

}  // namespace detail

// Raises ValueError unless the two are the same. The members of a Subclass do this by themselves
// for the arguments that the caller wrote, but cannot for a context that was left to default.
inline void require_same_context(MlirContext one, MlirContext other) {
  if (!mlirContextEqual(one, other)) {
    throw py::value_error("the arguments belong to different contexts");
  }
}

// Defines scope.name, a Python class for the types or attributes that `isa` accepts. Its instances
// are ordinary instances of the base class, built by the base's own constructor: pybind11 never
// learns of the class, and no C++ object changes hands.
template <typename Handle>
class Subclass {
 public:
  using Predicate = bool (*)(Handle);

  Subclass(py::handle scope, const char* name, Predicate isa,
           const py::object& base = detail::python_class<Handle>())
      : kind_{name, isa} {
    py::dict members;
    members["__module__"] = scope.attr("__name__");
    members["__slots__"] = py::tuple();
    class_ = py::type::of(base)(name, py::make_tuple(base), members);
    scope.attr(name) = class_;
    define_constructor();
    def_staticmethod("isinstance", [isa](Handle other) { return isa(other); }, py::arg("other"));
    def("__repr__", [name = kind_.name](py::handle self) {
      return py::str("{}({})").format(name, py::str(self));
    });
  }

  // `function` takes self first, as a Handle or a py::object. A py::arg is needed for self too.
  template <typename Function, typename... Extra>
  Subclass& def(const char* name, Function&& function, const Extra&... extra) {
    class_.attr(name) =
        detail::as_method(guard(name, First::kSelf, std::forward<Function>(function), extra...));
    return *this;
  }

  template <typename Function, typename... Extra>
  Subclass& def_property_readonly(const char* name, Function&& function, const Extra&... extra) {
    class_.attr(name) = detail::builtin("property")(
        guard(name, First::kSelf, std::forward<Function>(function), extra...));
    return *this;
  }

  template <typename Function, typename... Extra>
  Subclass& def_staticmethod(const char* name, Function&& function, const Extra&... extra) {
    class_.attr(name) = detail::builtin("staticmethod")(
        guard(name, First::kAnything, std::forward<Function>(function), extra...));
    return *this;
  }

  // `function` takes the class first, as a py::object, and calls it on a Handle to make an
  // instance.
  template <typename Function, typename... Extra>
  Subclass& def_classmethod(const char* name, Function&& function, const Extra&... extra) {
    class_.attr(name) = detail::builtin("classmethod")(
        guard(name, First::kAnything, std::forward<Function>(function), extra...));
    return *this;
  }

  const py::object& get_class() const { return class_; }

 private:
  enum class First { kSelf, kAnything };

  struct Kind {
    std::string name;
    Predicate isa;

    bool describes(py::handle object) const {
      return detail::holds<Handle>(object) && isa(detail::unwrap<Handle>(object));
    }
  };

  // The class of self proves nothing: it can be assigned, and the base's __init__ can be called
  // directly. So every call tests the handle itself.
  template <typename Function, typename... Extra>
  py::object guard(const char* name, First first, Function&& function, const Extra&... extra) {
    const py::object inner =
        py::cpp_function(std::forward<Function>(function), py::name(name), extra...);
    const std::string doc = py::str(inner.attr("__doc__"));
    py::options options;
    options.disable_function_signatures();
    return py::cpp_function(
        [inner, first, kind = kind_](const py::args& args, const py::kwargs& kwargs) {
          if (first == First::kSelf && (args.empty() || !kind.describes(args[0]))) {
            throw py::type_error("self is not a " + kind.name);
          }
          detail::OneContext context;
          for (const py::handle argument : args) context.add(argument);
          for (const auto& [key, argument] : kwargs) context.add(argument);
          return inner(*args, **kwargs);
        },
        py::name(name), doc.c_str());
  }

  // Takes any arguments, so that overload resolution cannot fail and print the unbuilt self. It is
  // not named __init__, which pybind11 reserves for classes that it knows.
  void define_constructor() {
    const std::string keyword =
        std::is_same_v<Handle, MlirType> ? "cast_from_type" : "cast_from_attr";
    class_.attr("__init__") = detail::as_method(py::cpp_function(
        [keyword, kind = kind_](const py::args& args, const py::kwargs& kwargs) {
          const bool by_keyword = args.size() == 1 && kwargs.contains(keyword);
          if (args.size() + kwargs.size() != 2 || !(by_keyword || kwargs.empty())) {
            throw py::type_error(kind.name + "() takes exactly one argument, " + keyword);
          }
          const py::object source = by_keyword ? py::object(kwargs[keyword.c_str()]) : args[1];
          if (!detail::holds<Handle>(source)) {
            throw py::type_error(kind.name + "() casts from ir." + detail::Traits<Handle>::kClass +
                                 ", not from " + Py_TYPE(source.ptr())->tp_name);
          }
          if (!kind.describes(source)) {
            throw py::value_error("cannot cast " + std::string(py::str(source)) + " to " +
                                  kind.name);
          }
          const py::object base = detail::python_class<Handle>();
          if (!detail::is_a(args[0], base)) throw py::type_error("self is not a " + kind.name);
          base.attr("__init__")(args[0], source);
        },
        py::name("cast")));
  }

  Kind kind_;
  py::object class_;
};

using TypeSubclass = Subclass<MlirType>;
using AttributeSubclass = Subclass<MlirAttribute>;

}  // namespace safe_mlir::adaptors
