// The class machinery of wrapper.h, and the entry point of the extension module.
#include "python/wrapper.h"

#include <algorithm>

#include "python/ir.h"

namespace safe_mlir::python {
namespace {

// Null until emplace() has run, and for ever if a second pybind11 base changed the layout.
Wrapper* contentsOrNull(PyObject* object) {
  const auto* slots = reinterpret_cast<py::detail::instance*>(object);
  const bool built = slots->simple_layout && slots->simple_holder_constructed;
  return built ? static_cast<Wrapper*>(slots->simple_value_holder[0]) : nullptr;
}

// There is no tp_clear: a cycle always passes through a list, which has one.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (const Wrapper* wrapper = contentsOrNull(self)) Py_VISIT(wrapper->keeps.ptr());
  return 0;
}

void releaseOwner(PyObject* capsule) {
  Py_XDECREF(static_cast<PyObject*>(PyCapsule_GetContext(capsule)));
}

std::vector<std::pair<const char*, void (*)(py::module_&)>>& submodules() {
  static std::vector<std::pair<const char*, void (*)(py::module_&)>> all;
  return all;
}

// pybind11's root class aborts if it is instantiated, and every extension shares it. For its
// lifetime, this makes new classes derive from one of our own instead.
class OwnRootClass {
 public:
  OwnRootClass() {
    py::detail::internals& internals = py::detail::get_internals();
    shared_ = std::exchange(internals.instance_base,
                            py::detail::make_object_base_type(internals.default_metaclass));
    asType(internals.instance_base)->tp_new = create;
  }
  OwnRootClass(const OwnRootClass&) = delete;
  ~OwnRootClass() {
    PyTypeObject* own = asType(std::exchange(py::detail::get_internals().instance_base, shared_));
    own->tp_flags = (own->tp_flags & ~Py_TPFLAGS_BASETYPE) | Py_TPFLAGS_IMMUTABLETYPE;
  }

 private:
  static PyObject* create(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
    if (type->tp_base != &PyBaseObject_Type) return py::detail::make_new_instance(type);
    return PyErr_Format(PyExc_TypeError, "cannot create '%s' instances", type->tp_name);
  }

  PyObject* shared_;
};

}  // namespace

Wrapper& contents(py::handle instance) {
  Wrapper* wrapper = contentsOrNull(instance.ptr());
  if (!wrapper) {
    throw py::type_error(std::string("this ") + Py_TYPE(instance.ptr())->tp_name +
                         " was never initialised");
  }
  return *wrapper;
}

void throwExpected(PyTypeObject* expected, py::handle actual) {
  throw py::type_error(std::string("expected ") + expected->tp_name + ", not " +
                       Py_TYPE(actual.ptr())->tp_name);
}

py::object allocate(PyTypeObject* type) { return owned(py::detail::make_new_instance(type)); }

py::detail::instance& requireEmpty(py::handle instance, PyTypeObject* type) {
  if (!PyObject_TypeCheck(instance.ptr(), type)) throwExpected(type, instance);
  auto& slots = *reinterpret_cast<py::detail::instance*>(instance.ptr());
  if (!slots.simple_layout || slots.simple_holder_constructed) {
    throw py::type_error("an object can be initialised only once, and from one native base");
  }
  return slots;
}

void setUpClass(PyHeapTypeObject* heapType) {
  PyTypeObject& type = heapType->ht_type;
  type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  type.tp_traverse = traverse;
  // CPython lets `__class__` and `__bases__` change between classes that are no bigger than a
  // common base, which all of pybind11's otherwise are.
  type.tp_basicsize += sizeof(void*);
}

void seal(const py::module_& module, std::initializer_list<PyTypeObject*> subclassable) {
  const auto* root = asType(py::detail::get_internals().instance_base);
  for (const auto& entry : py::dict(module.attr("__dict__"))) {
    const py::handle bound = entry.second;
    if (!PyType_Check(bound.ptr())) continue;
    PyTypeObject* type = asType(bound);
    const auto inherits = [&](const PyTypeObject* base) {
      return PyType_IsSubtype(type, const_cast<PyTypeObject*>(base)) != 0;
    };
    if (!inherits(root) || (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) continue;
    if (type->tp_base == root) {
      bound.attr("__reduce__") = py::cpp_function(
          [](py::handle self) {
            throw py::type_error(std::string("cannot pickle or copy a ") +
                                 Py_TYPE(self.ptr())->tp_name);
          },
          py::is_method(bound));
    }
    // It would hand out a raw pointer to the contents.
    if (bound.attr("__dict__").contains("_pybind11_conduit_v1_")) {
      py::delattr(bound, "_pybind11_conduit_v1_");
    }
    if (std::ranges::none_of(subclassable, inherits)) type->tp_flags &= ~Py_TPFLAGS_BASETYPE;
    type->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
  }
}

py::object deriveClass(const py::module_& scope, const char* name, py::handle base) {
  const py::dict members("__slots__"_a = py::tuple(), "__module__"_a = scope.attr("__name__"));
  py::object derived = py::type::of(base)(name, py::make_tuple(base), members);
  scope.attr(name) = derived;
  return derived;
}

void defineIdentity(py::handle bound, const void* (*identity)(py::handle)) {
  bound.attr("__eq__") = py::cpp_function(
      [type = asType(bound), identity](py::handle self, py::handle other) {
        const void* own = identity(self);
        return PyObject_TypeCheck(other.ptr(), type) && own == identity(other);
      },
      py::name("__eq__"), py::is_method(bound));
  bound.attr("__hash__") = py::cpp_function(
      [identity](py::handle self) { return reinterpret_cast<uintptr_t>(identity(self)) >> 3; },
      py::name("__hash__"), py::is_method(bound));
}

std::vector<py::object> itemsOf(py::handle iterable) {
  std::vector<py::object> items;
  if (iterable.is_none()) return items;
  for (const py::handle item : iterable) {
    if (items.size() == core::kMaxListLength) {
      throw py::value_error("a list may have " + std::to_string(items.size()) + " items at most");
    }
    items.push_back(py::reinterpret_borrow<py::object>(item));
  }
  return items;
}

py::list joined(py::handle first, py::handle second) {
  py::list all;
  for (const py::handle iterable : {first, second}) {
    for (const py::object& item : itemsOf(iterable)) all.append(item);
  }
  return all;
}

int64_t toInteger(py::handle number) {
  const int64_t value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

std::string toString(py::handle text) {
  if (!PyUnicode_Check(text.ptr())) throwExpected(&PyUnicode_Type, text);
  return py::reinterpret_borrow<py::str>(text);
}

py::str decode(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

py::object owned(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

void throwMissingKey(std::string_view key) {
  py::set_error(PyExc_KeyError, decode(key));
  throw py::error_already_set();
}

void writeTo(const char* stream, std::string_view text) {
  py::module_::import("sys").attr(stream).attr("write")(decode(text));
}

void defineCapsule(py::handle bound, const char* name, const void* (*pointer)(py::handle)) {
  const py::cpp_function get(
      [name, pointer](py::handle self) {
        py::object capsule =
            owned(PyCapsule_New(const_cast<void*>(pointer(self)), name, releaseOwner));
        PyCapsule_SetContext(capsule.ptr(), self.inc_ref().ptr());
        return capsule;
      },
      py::is_method(bound));
  bound.attr("_CAPIPtr") = py::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(get);
}

void defineCapsuleFactory(py::handle bound, const char* name, py::object (*fromAddress)(void*)) {
  bound.attr("_CAPICreate") = py::staticmethod(py::cpp_function(
      [bound, name, fromAddress](py::handle capsule) {
        if (!PyCapsule_IsValid(capsule.ptr(), name)) {
          throw py::value_error(std::string("expected a capsule named ") + name);
        }
        if (PyCapsule_GetDestructor(capsule.ptr()) != releaseOwner) {
          return fromAddress(PyCapsule_GetPointer(capsule.ptr(), name));
        }
        auto owner = py::reinterpret_borrow<py::object>(
            static_cast<PyObject*>(PyCapsule_GetContext(capsule.ptr())));
        // Raises if the object has died since the capsule was made.
        bound.attr("_CAPIPtr").attr("fget")(owner);
        return owner;
      },
      py::name("_CAPICreate")));
}

py::object refuseForeignCapsule(void* /*address*/) {
  throw py::value_error("this class accepts only capsules that came from its own _CAPIPtr");
}

Submodule::Submodule(const char* name, void (*bind)(py::module_&)) {
  submodules().emplace_back(name, bind);
}

PYBIND11_MODULE(_mlir, module) {
  const OwnRootClass root;
  py::module_ ir = module.def_submodule("ir");
  for (const auto bind : {bindContext, bindTypes, bindBlocks, bindAttributes, bindDenseAttributes,
                          bindOperations, bindViews, bindTables, bindAffine}) {
    bind(ir);
  }
  seal(ir, {classOf<PyContext>, classOf<PyType>, classOf<PyAttribute>, classOf<PyOpView>,
            classOf<PyValue>});
  for (const auto& [name, bind] : submodules()) {
    py::module_ submodule = module.def_submodule(name);
    bind(submodule);
    seal(submodule);
  }
}

}  // namespace safe_mlir::python
