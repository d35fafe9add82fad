// How C++ objects become Python objects that no Python code can misuse.
//
// pybind11 by itself accepts None and unbuilt instances as `self`, and lets `__class__` change.
// Classes that derive from Wrapper, and are made by declare(), allow none of that.
//
// Any Python allocation can run a finalizer, which can destroy IR. So the binding holds NodeRefs
// across calls into Python, and never a raw operation, region, block or value.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/limits.h"

namespace safe_mlir::python {

namespace py = pybind11;
using namespace pybind11::literals;

// The first base of every bound class.
struct Wrapper {
  // The one Python reference of the object, usually its Context. The garbage collector sees it,
  // and it is released last.
  py::object keeps;
};

template <class T>
inline PyTypeObject* classOf = nullptr;

// Throws TypeError if `instance`, which is of a Wrapper's class, was never initialised.
Wrapper& contents(py::handle instance);

template <class T>
T* tryUnwrap(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), classOf<T>) ? &static_cast<T&>(contents(object))
                                                      : nullptr;
}

[[noreturn]] void throwExpected(PyTypeObject* expected, py::handle actual);

template <class T>
T& unwrap(py::handle object) {
  T* wrapper = tryUnwrap<T>(object);
  if (!wrapper) throwExpected(classOf<T>, object);
  return *wrapper;
}

// An instance with no contents yet.
py::object allocate(PyTypeObject* type);
// Throws TypeError unless `instance` is a `type` with no contents.
py::detail::instance& requireEmpty(py::handle instance, PyTypeObject* type);

// Builds a T as the contents of `instance`. It does not enter pybind11's map of all instances.
template <class T, class... Arguments>
void emplace(py::handle instance, Arguments&&... arguments) {
  py::detail::instance& slots = requireEmpty(instance, classOf<T>);
  T* wrapper = new T{std::forward<Arguments>(arguments)...};
  slots.simple_value_holder[0] = wrapper;
  new (static_cast<void*>(&slots.simple_value_holder[1])) std::unique_ptr<T>(wrapper);
  slots.simple_holder_constructed = true;
}

template <class T>
py::object make(T wrapper, PyTypeObject* type = classOf<T>) {
  py::object instance = allocate(type);
  emplace<T>(instance, std::move(wrapper));
  return instance;
}

void setUpClass(PyHeapTypeObject* type);

// Classes are final once sealed, except for the given bases and their subclasses.
void seal(const py::module_& module, std::initializer_list<PyTypeObject*> subclassable = {});

template <class T, class... Base>
py::class_<T, Base...> declare(py::handle scope, const char* name, const char* doc,
                               void (*setUp)(PyHeapTypeObject*) = setUpClass) {
  py::class_<T, Base...> bound(scope, name, doc, py::custom_type_setup(setUp));
  classOf<T> = reinterpret_cast<PyTypeObject*>(bound.ptr());
  return bound;
}

// A subclass with the same C++ contents as its base.
py::object deriveClass(const py::module_& scope, const char* name, py::handle base);

template <class T>
py::class_<T> derive(const py::module_& scope, const char* name, py::handle base) {
  return py::reinterpret_borrow<py::class_<T>>(deriveClass(scope, name, base));
}

inline PyTypeObject* asType(py::handle bound) {
  return reinterpret_cast<PyTypeObject*>(bound.ptr());
}

// Defines `__init__` as an ordinary method, which takes `self` as a py::handle and calls emplace().
template <class Function, class... Extra>
void defineInit(py::handle bound, Function function, const Extra&... extra) {
  bound.attr("__init__") =
      py::cpp_function(function, py::name("init"), py::is_method(bound), extra...);
}

// Defines `==` and hash() by the address that `identity` gives for an instance of `bound`.
void defineIdentity(py::handle bound, const void* (*identity)(py::handle));

// The items of an iterable, or none for None. Throws ValueError past kMaxListLength.
std::vector<py::object> itemsOf(py::handle iterable);

// The items of one iterable, and then those of another.
py::list joined(py::handle first, py::handle second);

template <class Convert>
auto convertEach(py::handle iterable, const Convert& convert) {
  std::vector<decltype(convert(py::handle()))> converted;
  for (const py::object& item : itemsOf(iterable)) converted.push_back(convert(item));
  return converted;
}

// Raises TypeError or OverflowError for what is not an integer of 64 bits.
int64_t toInteger(py::handle number);
// Raises TypeError for what is not a str.
std::string toString(py::handle text);
// Bytes that are not UTF-8 come out as escapes.
py::str decode(std::string_view text);
// Takes the result of a CPython call that returns a new reference, or null with an error set.
py::object owned(PyObject* result);
[[noreturn]] void throwMissingKey(std::string_view key);
void writeTo(const char* stream, std::string_view text);

// Defines `_CAPIPtr`: a capsule that keeps its object alive. `pointer` throws for a dead one.
void defineCapsule(py::handle bound, const char* name, const void* (*pointer)(py::handle));
// Defines `_CAPICreate`. Given a capsule from `_CAPIPtr` it returns the object behind it, if that
// is still alive; the address in any other capsule of that name goes to `fromAddress`.
void defineCapsuleFactory(py::handle bound, const char* name, py::object (*fromAddress)(void*));
// The `fromAddress` of a class whose objects safe_mlir cannot take over.
py::object refuseForeignCapsule(void* address);

// A static instance adds a submodule to the extension, after `ir`, and seals its classes.
struct Submodule {
  Submodule(const char* name, void (*bind)(py::module_&));
};

}  // namespace safe_mlir::python

namespace pybind11::detail {

template <class T>
class type_caster<T, std::enable_if_t<std::is_base_of_v<safe_mlir::python::Wrapper, T>>> {
 public:
  static constexpr auto name = const_name<T>();
  template <class Wanted>
  using cast_op_type = T&;

  bool load(handle source, bool /*convert*/) {
    wrapper_ = safe_mlir::python::tryUnwrap<T>(source);
    return wrapper_ != nullptr;
  }
  static handle cast(T wrapper, return_value_policy /*policy*/, handle /*parent*/) {
    return safe_mlir::python::make<T>(std::move(wrapper)).release();
  }
  operator T&() { return *wrapper_; }

 private:
  T* wrapper_ = nullptr;
};

}  // namespace pybind11::detail
