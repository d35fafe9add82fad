// An owned reference to a Python object.
#pragma once

#include <Python.h>

#include <string_view>
#include <utility>

namespace dangle {

// No macro that reads an object may be used, since a free-threaded build lays it out otherwise.
// The functions, unlike the macros, are right for immortal objects in every later CPython.
class Reference {
 public:
  Reference() = default;
  explicit Reference(PyObject* owned) : object_(owned) {}
  static Reference borrow(PyObject* object) {
    Py_IncRef(object);
    return Reference(object);
  }
  Reference(Reference&& other) noexcept : object_(other.release()) {}
  Reference& operator=(Reference&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Reference() { Py_DecRef(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

  // Such as Py_TPFLAGS_LONG_SUBCLASS.
  bool has_type_flag(unsigned long flag) const {
    const Reference type(PyObject_Type(object_));
    return (PyType_GetFlags(reinterpret_cast<PyTypeObject*>(type.get())) & flag) != 0;
  }

  // Calls it with one string.
  Reference operator()(std::string_view text) const {
    const Reference argument(
        PyUnicode_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
    return Reference(PyObject_CallFunctionObjArgs(object_, argument.get(), nullptr));
  }

 private:
  PyObject* object_ = nullptr;
};

}  // namespace dangle
