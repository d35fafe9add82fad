// An owned reference to a Python object.
#pragma once

#include <Python.h>

#include <string_view>
#include <utility>

namespace dangle {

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
