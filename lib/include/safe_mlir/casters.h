// pybind11 casters for MLIR's C handles. They reach safe_mlir through Python alone, so an extension
// need not share a version of pybind11 with it.
#pragma once

#include <pybind11/pybind11.h>

#include <mlir-c/IR.h>

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace safe_mlir::adaptors {

namespace py = pybind11;

namespace detail {

template <typename Handle>
struct Traits;

// clang-format off
#define SAFE_MLIR_HANDLE(Name, context_of)                                             \
  template <>                                                                          \
  struct Traits<Mlir##Name> {                                                          \
    static constexpr const char* kClass = #Name;                                       \
    static constexpr const char* kCapsule = "safe_mlir.ir." #Name "._CAPIPtr";         \
    static constexpr auto kSignature = py::detail::const_name("safe_mlir.ir." #Name);  \
    static MlirContext context(Mlir##Name handle) { return context_of; }               \
  }
// clang-format on
SAFE_MLIR_HANDLE(Attribute, mlirAttributeGetContext(handle));
SAFE_MLIR_HANDLE(Context, handle);
SAFE_MLIR_HANDLE(Location, mlirLocationGetContext(handle));
SAFE_MLIR_HANDLE(Module, mlirModuleGetContext(handle));
SAFE_MLIR_HANDLE(Operation, mlirOperationGetContext(handle));
SAFE_MLIR_HANDLE(Type, mlirTypeGetContext(handle));
SAFE_MLIR_HANDLE(Value, mlirTypeGetContext(mlirValueGetType(handle)));
#undef SAFE_MLIR_HANDLE

template <typename Handle>
py::object python_class() {
  return py::module_::import("safe_mlir.ir").attr(Traits<Handle>::kClass);
}

// Unlike isinstance, this cannot be misled by a __class__ property.
inline bool is_a(py::handle object, py::handle cls) {
  return PyType_Check(cls.ptr()) &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(cls.ptr()));
}

template <typename Handle>
bool holds(py::handle object) {
  const py::object cls = python_class<Handle>();
  // The base of Operation is also that of every OpView.
  return is_a(object, std::is_same_v<Handle, MlirOperation> ? cls.attr("__base__") : cls);
}

// Raises if the object is dead or was never built. Asks the base class, because a subclass may
// override the property.
template <typename Handle>
Handle unwrap(py::handle object) {
  const py::object capsule = python_class<Handle>().attr("_CAPIPtr").attr("__get__")(object);
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), Traits<Handle>::kCapsule);
  if (pointer == nullptr) throw py::error_already_set();
  return {pointer};
}

template <typename Handle>
py::object wrap(Handle handle) {
  if (handle.ptr == nullptr) return py::none();
  const py::capsule capsule(handle.ptr, Traits<Handle>::kCapsule);
  return python_class<Handle>().attr("_CAPICreate")(capsule);
}

template <typename Handle>
class Caster {
 public:
  static constexpr auto name = Traits<Handle>::kSignature;
  template <typename>
  using cast_op_type = Handle;

  bool load(py::handle source, bool /*convert*/) {
    object_ = py::reinterpret_borrow<py::object>(source);
    if constexpr (std::is_same_v<Handle, MlirContext>) {
      if (source.is_none()) object_ = python_class<Handle>().attr("current");
      if (object_.is_none()) {
        throw std::runtime_error(
            "no context: pass context=, or call this inside `with Context():`");
      }
    }
    return holds<Handle>(object_);
  }

  // Unwraps only now, when every argument is loaded: loading a later one can run Python code that
  // erases this one.
  operator Handle() const { return unwrap<Handle>(object_); }

  static py::handle cast(Handle handle, py::return_value_policy, py::handle /*parent*/) {
    return wrap(handle).release();
  }

 private:
  py::object object_;
};

// pybind11's own would unwrap each item at once and let go of it, perhaps with its context.
template <typename Handle>
class ListCaster {
 public:
  static constexpr auto name =
      py::detail::const_name("list[") + Traits<Handle>::kSignature + py::detail::const_name("]");
  template <typename>
  using cast_op_type = std::vector<Handle>;

  bool load(py::handle source, bool /*convert*/) {
    if (!PyList_Check(source.ptr()) && !PyTuple_Check(source.ptr())) return false;
    items_ = py::tuple(py::reinterpret_borrow<py::object>(source));
    return std::all_of(items_.begin(), items_.end(), holds<Handle>);
  }

  operator std::vector<Handle>() const {
    std::vector<Handle> handles;
    for (const py::handle item : items_) handles.push_back(unwrap<Handle>(item));
    return handles;
  }

  static py::handle cast(const std::vector<Handle>& handles, py::return_value_policy,
                         py::handle /*parent*/) {
    py::list items;
    for (const Handle handle : handles) items.append(wrap(handle));
    return items.release();
  }

 private:
  py::tuple items_;
};

}  // namespace detail
}  // namespace safe_mlir::adaptors

namespace pybind11::detail {

#define SAFE_MLIR_CASTER(Name)                                                         \
  template <>                                                                          \
  struct type_caster<Mlir##Name> : safe_mlir::adaptors::detail::Caster<Mlir##Name> {}; \
  template <>                                                                          \
  struct type_caster<std::vector<Mlir##Name>>                                          \
      : safe_mlir::adaptors::detail::ListCaster<Mlir##Name> {}
SAFE_MLIR_CASTER(Attribute);
SAFE_MLIR_CASTER(Context);
SAFE_MLIR_CASTER(Location);
SAFE_MLIR_CASTER(Module);
SAFE_MLIR_CASTER(Operation);
SAFE_MLIR_CASTER(Type);
SAFE_MLIR_CASTER(Value);
#undef SAFE_MLIR_CASTER

}  // namespace pybind11::detail
