#include "tap/python_api.h"

#include <algorithm>
#include <array>

#include "fence/basics.h"

namespace tap {

using fence::look_up;

bool find_api(size_t object_size, Object python_class) {
  api.header = object_size;
  api.python_dealloc = type_field(python_class, kDealloc);
  return look_up(api.none, "_Py_NoneStruct") && look_up(api.yes, "_Py_TrueStruct") &&
         look_up(api.no, "_Py_FalseStruct") && look_up(api.float_type, "PyFloat_Type") &&
         look_up(api.tuple_type, "PyTuple_Type") && look_up(api.module_type, "PyModule_Type") &&
         look_up(api.is_subtype, "PyType_IsSubtype") && look_up(api.next_item, "PyDict_Next") &&
         look_up(api.call, "PyObject_CallFunctionObjArgs") && look_up(api.retain, "Py_IncRef") &&
         look_up(api.release, "Py_DecRef") && look_up(api.fetch_error, "PyErr_Fetch") &&
         look_up(api.restore_error, "PyErr_Restore") &&
         look_up(api.write_unraisable, "PyErr_WriteUnraisable") &&
         look_up(api.error_occurred, "PyErr_Occurred") &&
         look_up(api.new_int, "PyLong_FromSsize_t") && look_up(api.new_tuple, "PyTuple_New") &&
         look_up(api.new_dict, "PyDict_New") && look_up(api.set_tuple_item, "PyTuple_SetItem") &&
         look_up(api.set_dict_item, "PyDict_SetItem") &&
         look_up(api.thread_state, "PyGILState_GetThisThreadState");
}

void notify(Object callable, std::span<const Object> arguments) {
  std::array<Object, 5> given{};
  std::ranges::copy(arguments, given.begin());
  Object type = nullptr, value = nullptr, trace = nullptr;
  api.fetch_error(&type, &value, &trace);
  const Object result =
      api.call(callable, given[0], given[1], given[2], given[3], given[4], nullptr);
  if (!result) api.write_unraisable(callable);
  api.release(result);
  api.restore_error(type, value, trace);
}

}  // namespace tap
