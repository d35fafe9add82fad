// The ways to create an operation, and the classes and casters that Python code registers.
#include <algorithm>
#include <array>
#include <tuple>

#include "core/infer.h"
#include "core/limits.h"
#include "mlir-c/BuiltinAttributes.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

// Dicts that safe_mlir._registry fills. Python code can put anything in them.
py::handle viewClasses;  // By the name of an operation: a subclass of OpView, or None.
py::handle typeCasters;  // This and the next, by the hash of a TypeID.
py::handle valueCasters;

py::object lookUp(py::handle table, const py::object& key) {
  PyObject* found = PyDict_GetItemWithError(table.ptr(), key.ptr());
  if (!found && PyErr_Occurred()) throw py::error_already_set();
  return py::reinterpret_borrow<py::object>(found);
}

py::object applyCaster(py::handle table, MlirTypeID kind, py::object plain) {
  const py::object caster = lookUp(table, py::int_(reinterpret_cast<uintptr_t>(kind.ptr) >> 3));
  return caster ? caster(plain) : std::move(plain);
}

// None if the operation has no class of its own.
py::object viewClassOf(const core::Node& op) {
  if (PyDict_GET_SIZE(viewClasses.ptr()) == 0) return py::none();
  const bool isRegistered = mlirOperationGetTypeID(op.op()).ptr != nullptr;
  const py::object name = decode(core::view(mlirOperationGetName(op.op())));
  if (py::object known = lookUp(viewClasses, name)) return known;
  return isRegistered ? registry("find_view_class")(name) : py::none();
}

// Without calling its __init__, which in a generated class builds a new operation.
py::object viewAs(py::handle type, const NodeRef& op) {
  if (!PyType_Check(type.ptr()) || !PyType_IsSubtype(asType(type), classOf<PyOpView>)) {
    throw py::type_error("the class of an operation must be a subclass of OpView");
  }
  return make(viewOf(op), asType(type));
}

// A list's item is its Operation unless it has a class of its own. So that programs can treat it
// as either, a view counts as an Operation, and an Operation that is its own view as an OpView.
bool isInstance(py::handle type, py::handle object) {
  if (!PyType_Check(type.ptr())) throwExpected(&PyType_Type, type);
  if (PyObject_TypeCheck(object.ptr(), asType(type))) return true;
  if (asType(type) == classOf<PyOperation>) {
    return PyObject_TypeCheck(object.ptr(), classOf<PyOpView>);
  }
  if (asType(type) != classOf<PyOpView> || Py_TYPE(object.ptr()) != classOf<PyOperation>) {
    return false;
  }
  const core::Node* op = unwrap<PyOperation>(object).handle->identity();
  return !op->alive() || viewClassOf(*op).is_none();
}

// An operation that has one result, or a list of one, stands for that value.
NodeRef valueOf(py::handle object) {
  if (const auto* value = tryUnwrap<PyValue>(object)) return value->node;
  if (const auto* op = tryUnwrap<PyOperationBase>(object)) return onlyResult(*op->node());
  if (const NodeRef op = ownerOfResults(object)) return onlyResult(*op);
  throwExpected(classOf<PyValue>, object);
}

// The items of `groups` in a row. In `layout`, 1 is a required item, 0 an optional one and -1 a
// list. Records the sizes in the attribute `name`.
std::vector<py::object> flatten(py::handle groups, py::handle layout, const char* name,
                                const char* noun, core::Context& context,
                                core::OperationSpec& spec) {
  std::vector<py::object> given = itemsOf(groups);
  if (layout.is_none()) return given;
  const auto kinds = convertEach(layout, toInteger);
  if (given.size() != kinds.size()) {
    throw py::value_error("Operation \"" + spec.name + "\" requires " +
                          std::to_string(kinds.size()) + " " + noun +
                          " segments but was provided " + std::to_string(given.size()));
  }
  std::vector<py::object> items;
  std::vector<int32_t> sizes;
  for (size_t i = 0; i < given.size(); ++i) {
    const size_t before = items.size();
    if (kinds[i] == -1) {
      std::ranges::move(itemsOf(given[i]), std::back_inserter(items));
    } else if (!given[i].is_none()) {
      items.push_back(given[i]);
    } else if (kinds[i] != 0) {
      throw py::value_error(std::string(noun) + " " + std::to_string(i) + " of operation \"" +
                            spec.name + "\" is required, and cannot be None");
    }
    if (items.size() > core::kMaxListLength) throw py::value_error("the segments are too long");
    sizes.push_back(items.size() - before);
  }
  const MlirAttribute attribute = mlirDenseI32ArrayGet(context.raw(), sizes.size(), sizes.data());
  if (!spec.attributes.emplace(name, attribute).second) {
    throw py::value_error(std::string("'") + name + "' is worked out from the " + noun +
                          "s: leave it out, or use Operation.create");
  }
  return items;
}

// The arguments of a new operation, each None if it was left out.
struct Recipe {
  py::handle results, operands, attributes, successors;
  size_t regions;
  py::handle loc, ip;
  py::handle operandLayout = Py_None;
  py::handle resultLayout = Py_None;
};

core::OperationSpec specOf(const std::string& name, const Recipe& recipe,
                           const PyLocation& location) {
  core::Context& context = location.context();
  core::OperationSpec spec{.name = name,
                           .location = location.raw,
                           .attributes = attributesIn(recipe.attributes, context),
                           .regions = recipe.regions};
  if (!recipe.results.is_none()) {
    for (const py::object& type : flatten(recipe.results, recipe.resultLayout, "resultSegmentSizes",
                                          "result", context, spec)) {
      spec.results.push_back(unwrap<PyType>(type).in(context));
    }
  }
  for (const py::object& value : flatten(recipe.operands, recipe.operandLayout,
                                         "operandSegmentSizes", "operand", context, spec)) {
    spec.operands.push_back(valueOf(value));
  }
  spec.successors =
      convertEach(recipe.successors, [](py::handle block) { return unwrap<PyBlock>(block).node; });
  return spec;
}

enum class Infer { Never, IfAble, Always };

void addInferredResults(core::Context& context, core::OperationSpec& spec, Infer infer) {
  if (const std::vector<MlirType>* known = core::recallTypes(context, spec)) {
    spec.results = *known;
    return;
  }
  context.loadDialectOf(spec.name);
  if (infer == Infer::Always ||
      native::canInfer(context.raw(), spec.name, native::Inference::Types)) {
    diagnosed(context, [&] { spec.results = core::inferTypes(context, spec); });
  }
}

NodeRef build(const std::string& name, const Recipe& recipe, Infer infer) {
  const auto point = resolveInsertionPoint(recipe.ip);
  const PyLocation location =
      resolveLocation(recipe.loc, point ? &point->block->context() : nullptr);
  core::Context& context = location.context();
  core::OperationSpec spec = specOf(name, recipe, location);
  if (infer != Infer::Never && spec.results.empty()) addInferredResults(context, spec, infer);
  NodeRef op = core::createOperation(context, spec);
  if (point) insert(*point, *op);
  return op;
}

// `layout` is (the least number of regions, whether that is also the most).
size_t regionCount(const std::string& name, py::handle layout, py::handle given) {
  const std::vector<py::object> parts = itemsOf(layout);
  if (parts.size() != 2) throw py::type_error("a layout of regions is (count, whether fixed)");
  const int64_t least = toInteger(parts[0]);
  const int64_t count = given.is_none() ? least : toInteger(given);
  if (count < least || (count > least && py::bool_(parts[1]))) {
    throw py::value_error("Operation \"" + name + "\" requires a " +
                          (count < least ? "minimum" : "maximum") + " of " + std::to_string(least) +
                          " regions but was built with regions=" + std::to_string(count));
  }
  return count;
}

NodeRef buildByLayout(py::handle name, py::handle regionLayout, py::handle operandLayout,
                      py::handle resultLayout, py::handle results, py::handle operands,
                      py::handle attributes, py::handle successors, py::handle regions,
                      py::handle loc, py::handle ip) {
  const std::string text = toString(name);
  return build(text,
               {results, operands, attributes, successors, regionCount(text, regionLayout, regions),
                loc, ip, operandLayout, resultLayout},
               results.is_none() ? Infer::IfAble : Infer::Never);
}

constexpr std::array<std::string_view, 11> kInitParameters{"operation",
                                                           "opRegionSpec",
                                                           "operandSegmentSpecObj",
                                                           "resultSegmentSpecObj",
                                                           "results",
                                                           "operands",
                                                           "attributes",
                                                           "successors",
                                                           "regions",
                                                           "loc",
                                                           "ip"};
using InitArguments = std::array<py::handle, kInitParameters.size()>;

InitArguments initArgumentsOf(PyObject* const* given, size_t positional, PyObject* keywords) {
  InitArguments all;
  if (positional > all.size()) throw py::type_error("too many arguments for an OpView");
  std::copy_n(given, positional, all.begin());
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    const std::string keyword = toString(PyTuple_GET_ITEM(keywords, i));
    const size_t at = std::ranges::find(kInitParameters, keyword) - kInitParameters.begin();
    if (at == all.size() || all[at]) {
      throw py::type_error("the argument '" + keyword + "' of an OpView is unknown or repeated");
    }
    all[at] = given[positional + i];
  }
  for (py::handle& argument : all) argument = argument ? argument : Py_None;
  return all;
}

// Every generated builder ends here. pybind11 would take longer over the keywords than MLIR takes
// over the operation.
PyObject* initView(PyObject* self, PyObject* const* given, Py_ssize_t positional,
                   PyObject* keywords) {
  try {
    requireEmpty(self, classOf<PyOpView>);
    const InitArguments arguments = initArgumentsOf(given, positional, keywords);
    const bool isOfExisting = arguments[1].is_none();
    emplace<PyOpView>(self, viewOf(isOfExisting ? unwrap<PyOperationBase>(arguments[0]).node()
                                                : std::apply(buildByLayout, arguments)));
    Py_RETURN_NONE;
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

py::object nameOfClass(py::handle type) {
  py::object name = py::getattr(type, "OPERATION_NAME", py::none());
  if (name.is_none()) throw py::type_error("this needs a subclass that has an OPERATION_NAME");
  return name;
}

py::object buildGeneric(py::handle type, py::handle results, py::handle operands,
                        py::handle attributes, py::handle successors, py::handle regions,
                        py::handle loc, py::handle ip) {
  const py::object name = nameOfClass(type);
  return viewAs(type, buildByLayout(name, py::getattr(type, "_ODS_REGIONS"),
                                    py::getattr(type, "_ODS_OPERAND_SEGMENTS"),
                                    py::getattr(type, "_ODS_RESULT_SEGMENTS"), results, operands,
                                    attributes, successors, regions, loc, ip));
}

NodeRef parse(const std::string& text, const std::string& sourceName, py::handle argument) {
  const ResolvedContext context(argument);
  NodeRef op;
  diagnosed(*context, [&] { op = core::parseOperation(*context, text, sourceName); });
  return op;
}

py::object parseAs(py::handle type, const std::string& text, const std::string& sourceName,
                   py::handle context) {
  const std::string expected = toString(nameOfClass(type));
  const NodeRef op = parse(text, sourceName, context);
  diagnosed(op->context(), [&] {
    if (core::view(mlirOperationGetName(op->op())) == expected) return;
    throw core::Failure("Expected a '" + expected + "' op, got: " + core::quotedName(op->op()));
  });
  return viewAs(type, op);
}

// Each result's type, or else its (sizes or None, element type, attribute).
py::list infer(const std::string& name, bool shapes, py::handle operands, py::handle attributes,
               size_t regions, const PyLocation& location) {
  core::Context& context = location.context();
  const core::OperationSpec spec =
      specOf(name, {Py_None, operands, attributes, Py_None, regions}, location);
  std::vector<MlirType> types;
  std::vector<native::InferredShape> components;
  diagnosed(context, [&] {
    if (shapes) components = core::inferShapes(context, spec);
    if (!shapes) types = core::inferTypes(context, spec);
  });
  py::list results;
  for (const MlirType type : types) results.append(wrap(context, type));
  for (const auto& [sizes, element, attribute] : components) {
    results.append(py::make_tuple(sizes, wrap(context, element), wrap(context, attribute)));
  }
  return results;
}

template <class Function, class... Extra>
void defineClassMethod(py::handle bound, const char* name, Function function,
                       const Extra&... extra) {
  bound.attr(name) =
      owned(PyClassMethod_New(py::cpp_function(function, py::name(name), extra...).ptr()));
}

}  // namespace

py::object registry(const char* name) {
  return py::module_::import("safe_mlir._registry").attr(name);
}

py::object wrapView(const NodeRef& op, bool evenIfGeneric) {
  const py::object type = viewClassOf(*op);
  if (!type.is_none()) return viewAs(type, op);
  return evenIfGeneric ? make(viewOf(op)) : wrapOperation(op);
}

py::object castElement(MlirTypeID kind, py::object plain) {
  if (PyDict_GET_SIZE(typeCasters.ptr()) == 0) return plain;
  return applyCaster(typeCasters, kind, std::move(plain));
}

py::object castValue(const core::Node& value, py::object plain) {
  if (PyDict_GET_SIZE(valueCasters.ptr()) == 0) return plain;
  const MlirTypeID kind = mlirTypeGetTypeID(mlirValueGetType(value.value()));
  return applyCaster(valueCasters, kind, std::move(plain));
}

void bindViews(py::module_& ir) {
  for (const auto& [name, table] : {std::pair{"_view_classes", &viewClasses},
                                    {"_type_casters", &typeCasters},
                                    {"_value_casters", &valueCasters}}) {
    ir.attr(name) = *table = py::dict().release();
  }
  auto operation = py::reinterpret_borrow<py::class_<PyOperation>>(ir.attr("Operation"));
  const py::object view = ir.attr("OpView");

  const py::object metaclass =
      py::type::of(py::type::of(view))("_OperationClass", py::make_tuple(py::type::of(view)),
                                       py::dict("__module__"_a = ir.attr("__name__")));
  metaclass.attr("__instancecheck__") = py::cpp_function(isInstance, py::is_method(metaclass));
  operation.attr("__class__") = metaclass;
  view.attr("__class__") = metaclass;

  const py::none none;
  operation
      .def_static(
          "create",
          [](const std::string& name, py::handle results, py::handle operands,
             py::handle attributes, py::handle successors, intptr_t regions, py::handle loc,
             py::handle ip, bool infersTypes) {
            const Recipe recipe{
                results, operands, attributes, successors, static_cast<size_t>(regions), loc, ip};
            return wrap(build(name, recipe, infersTypes ? Infer::Always : Infer::Never));
          },
          "name"_a, "results"_a = none, "operands"_a = none, "attributes"_a = none,
          "successors"_a = none, "regions"_a = 0, "loc"_a = none, "ip"_a = none,
          "infer_type"_a = false)
      .def_static(
          "parse",
          [](const std::string& text, const std::string& sourceName, py::handle context) {
            return wrap(parse(text, sourceName, context));
          },
          "source"_a, py::kw_only(), "source_name"_a = "", "context"_a = none)
      .def("__getattr__", [](py::handle self, py::handle name) {
        unwrap<PyOperation>(self);
        return registry("member_of_view")(self, name);
      });

  view.attr("_ODS_REGIONS") = py::make_tuple(0, true);
  view.attr("_ODS_OPERAND_SEGMENTS") = none;
  view.attr("_ODS_RESULT_SEGMENTS") = none;
  static PyMethodDef init{
      "__init__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(initView)),
      METH_FASTCALL | METH_KEYWORDS,
      "__init__(self, operation: Operation) -> None\n\nViews an operation. Given a name and the "
      "layouts of a generated class, it builds one as build_generic does."};
  view.attr("__init__") = owned(PyDescr_NewMethod(asType(view), &init));
  defineClassMethod(view, "build_generic", buildGeneric, "cls"_a, "results"_a = none,
                    "operands"_a = none, "attributes"_a = none, "successors"_a = none,
                    "regions"_a = none, "loc"_a = none, "ip"_a = none);
  defineClassMethod(view, "parse", parseAs, "cls"_a, "source"_a, py::kw_only(),
                    "source_name"_a = "", "context"_a = none);

  ir.def("_infer", infer);
  ir.def("_can_infer", [](const PyContext& owner, const std::string& name, bool shapes) {
    owner.context->loadDialectOf(name);
    return native::canInfer(owner.context->raw(), name,
                            shapes ? native::Inference::Shapes : native::Inference::Types);
  });
  ir.def("_fill_region", [](const PyOperationBase& op) {
    const NodeRef& node = op.node();
    diagnosed(node->context(), [&] { core::fillRegion(*node); });
  });
}

}  // namespace safe_mlir::python
