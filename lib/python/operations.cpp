// The members of Operation and OpView; Module, InsertionPoint and AsmState.
#include <pybind11/native_enum.h>

#include <array>

#include "core/build.h"
#include "core/edit.h"
#include "core/inspect.h"
#include "core/navigate.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

using Self = const PyOperationBase&;

py::object clone(Self self, py::handle ip) {
  self.node();
  const auto point = resolveInsertionPoint(ip);
  const NodeRef copy = core::clone(*self.node());
  if (point) insert(*point, *copy);
  return wrap(copy);
}

py::object textOf(Self self, const native::PrintOptions& options, bool binary) {
  const std::string text = core::print(self.node()->op(), options);
  return binary ? py::object(py::bytes(text)) : decode(text);
}

void write(py::handle file, const py::object& text) {
  const py::object stream = file.is_none() ? py::module_::import("sys").attr("stdout")
                                           : py::reinterpret_borrow<py::object>(file);
  stream.attr("write")(text);
}

// `assumeVerified` is accepted and ignored: printers crash on IR that would not verify.
py::object getAsm(Self self, bool binary, std::optional<int64_t> largeElementsLimit, bool debugInfo,
                  bool prettyDebugInfo, bool generic, bool localScope, bool /*assumeVerified*/,
                  bool skipRegions, std::optional<int64_t> largeResourceLimit,
                  bool namesFromLocations) {
  return textOf(self,
                {largeElementsLimit, debugInfo, prettyDebugInfo, generic, localScope, skipRegions,
                 largeResourceLimit, namesFromLocations},
                binary);
}

void print(Self self, std::optional<int64_t> largeElementsLimit, bool debugInfo,
           bool prettyDebugInfo, bool generic, bool localScope, bool assumeVerified,
           py::handle file, bool binary, bool skipRegions,
           std::optional<int64_t> largeResourceLimit, bool namesFromLocations) {
  write(file,
        getAsm(self, binary, largeElementsLimit, debugInfo, prettyDebugInfo, generic, localScope,
               assumeVerified, skipRegions, largeResourceLimit, namesFromLocations));
}

void writeBytecode(Self self, py::handle file, std::optional<int64_t> version) {
  const NodeRef& op = self.node();
  std::string bytes;
  diagnosed(op->context(), [&] { bytes = core::writeBytecode(*op, version); });
  file.attr("write")(py::bytes(bytes));
}

void bindAsmState(const py::module_& ir) {
  const auto init = [](py::handle self, py::handle value, bool localScope, py::handle op) {
    const py::handle source = value.is_none() ? op : value;
    const auto* named = tryUnwrap<PyValue>(source);
    if (named) named->node->requireAlive();
    const NodeRef node = named ? named->node->parentOperation() : operationOf(source);
    emplace<PyAsmState>(
        self, Wrapper{wrap(node->context())},
        std::make_unique<core::Namer>(node, native::PrintOptions{.localScope = localScope}));
  };
  defineInit(declare<PyAsmState>(ir, "AsmState", "Keeps the names that printing gives to values."),
             init, "value"_a = py::none(), "use_local_scope"_a = false, py::kw_only(),
             "op"_a = py::none());
}

// The members of WalkResult, by value.
std::array<py::handle, 3> walkResults;

void walk(Self self, const py::function& callback, MlirWalkOrder order) {
  core::walk(self.node(), order, [&](const NodeRef& op) {
    const py::object result = owned(PyObject_CallOneArg(callback.ptr(), wrapOperation(op).ptr()));
    if (result.is_none()) return MlirWalkResultAdvance;
    for (size_t i = 0; i < walkResults.size(); ++i) {
      if (result.is(walkResults[i])) return static_cast<MlirWalkResult>(i);
    }
    throw py::type_error("a walk's callback must return a WalkResult or None");
  });
}

// Generated builders read it from each operand, and an operation may stand for its one result.
py::object typeOfResult(Self self) {
  if (mlirOperationGetNumResults(self.node()->op()) != 1) {
    throw py::attribute_error("only an operation with one result has a 'type'");
  }
  return wrap(self.node()->context(),
              mlirValueGetType(mlirOperationGetResult(self.node()->op(), 0)));
}

void bindOperationBase(py::class_<PyOperationBase>& base) {
  using Getter = py::object (*)(Self);
  const std::initializer_list<std::pair<const char*, Getter>> properties{
      {"operation", [](Self self) { return wrapOperation(self.node()); }},
      {"opview", [](Self self) { return wrapView(self.node(), true); }},
      {"context", [](Self self) { return wrap(self.node()->context()); }},
      {"name",
       [](Self self) -> py::object {
         return decode(core::view(mlirOperationGetName(self.node()->op())));
       }},
      {"location",
       [](Self self) {
         return wrap(self.node()->context(), mlirOperationGetLocation(self.node()->op()));
       }},
      {"parent",
       [](Self self) -> py::object {
         const NodeRef parent = self.node()->parentOperation();
         return parent ? wrapOperation(parent) : py::none();
       }},
      {"block", [](Self self) { return wrap(core::blockOf(*self.node())); }},
      {"attached",
       [](Self self) -> py::object { return py::bool_(self.node()->parent() != nullptr); }},
      {"attributes", [](Self self) { return attributeMapOf(self.node()); }},
      {"regions", [](Self self) { return listOf(self.node(), List::Regions); }},
      {"operands", [](Self self) { return listOf(self.node(), List::Operands); }},
      {"results", [](Self self) { return listOf(self.node(), List::Results); }},
      {"successors", [](Self self) { return listOf(self.node(), List::Successors); }},
      {"result", [](Self self) { return wrap(onlyResult(*self.node())); }},
      {"type", typeOfResult},
  };
  for (const auto& [name, get] : properties) base.def_property_readonly(name, get);

  for (const auto& [name, side] :
       {std::pair{"move_before", core::Side::Before}, {"move_after", core::Side::After}}) {
    base.def(
        name,
        [side](Self self, Self other) { core::moveBeside(*self.node(), *other.node(), side); },
        "other"_a);
  }
  base.def("__str__",
           Getter([](Self self) -> py::object { return decode(core::print(self.node()->op())); }))
      .def("get_asm", getAsm, "binary"_a = false, "large_elements_limit"_a = py::none(),
           "enable_debug_info"_a = false, "pretty_debug_info"_a = false,
           "print_generic_op_form"_a = false, "use_local_scope"_a = false,
           "assume_verified"_a = false, "skip_regions"_a = false,
           "large_resource_limit"_a = py::none(), "use_name_loc_as_prefix"_a = false)
      .def("print", print, "large_elements_limit"_a = py::none(), "enable_debug_info"_a = false,
           "pretty_debug_info"_a = false, "print_generic_op_form"_a = false,
           "use_local_scope"_a = false, "assume_verified"_a = false, "file"_a = py::none(),
           "binary"_a = false, "skip_regions"_a = false, "large_resource_limit"_a = py::none(),
           "use_name_loc_as_prefix"_a = false)
      .def(
          "print",
          [](Self self, const PyAsmState& state, py::handle file, bool binary) {
            write(file, textOf(self, state.namer->options(), binary));
          },
          "state"_a, "file"_a = py::none(), "binary"_a = false)
      .def("write_bytecode", writeBytecode, "file"_a, "desired_version"_a = py::none())
      .def("verify",
           [](Self self) {
             diagnosed(self.node()->context(), [&] { core::verify(*self.node()); });
             return true;
           })
      .def("clone", clone, "ip"_a = py::none())
      .def("detach_from_parent", Getter([](Self self) {
             core::detach(*self.node());
             return wrap(self.node());
           }))
      .def("erase", [](Self self) { core::erase(*self.node()); })
      .def("walk", walk, "callback"_a, "walk_order"_a = MlirWalkPostOrder);
  defineIdentity(base, [](py::handle self) -> const void* {
    return unwrap<PyOperationBase>(self).handle->identity();
  });
  defineCapsule(base, MLIR_PYTHON_CAPSULE_OPERATION, [](py::handle self) -> const void* {
    return unwrap<PyOperationBase>(self).node()->op().ptr;
  });
}

py::object wrapModule(const NodeRef& op) {
  py::object instance = allocate(classOf<PyModule>);
  emplace<PyModule>(instance, op);
  return instance;
}

py::object parseModule(const std::string& text, py::handle argument) {
  const ResolvedContext context(argument);
  NodeRef op;
  diagnosed(*context, [&] { op = core::parseModule(*context, text); });
  return wrapModule(op);
}

void bindModule(const py::module_& ir) {
  using Getter = py::object (*)(const PyModule&);
  auto module = declare<PyModule>(ir, "Module", "Owns a tree whose root is a builtin.module.");
  module.def_static("parse", parseModule, "asm"_a, "context"_a = py::none())
      .def_static(
          "parseFile",
          [](py::handle path, py::handle context) {
            const py::object file = py::module_::import("pathlib").attr("Path")(path);
            return parseModule(py::bytes(file.attr("read_bytes")()), context);
          },
          "path"_a, "context"_a = py::none())
      .def_static(
          "create",
          [](py::handle loc) {
            const PyLocation location = resolveLocation(loc, nullptr);
            return wrapModule(core::createModule(location.context(), location.raw));
          },
          "loc"_a = py::none())
      .def_property_readonly("context", Getter([](const PyModule& self) { return self.keeps; }))
      .def_property_readonly("operation", Getter([](const PyModule& self) {
                               return wrapOperation(self.handle.node());
                             }))
      .def_property_readonly("body", Getter([](const PyModule& self) {
                               return wrap(core::bodyOf(*self.handle.node()));
                             }))
      .def("__str__", Getter([](const PyModule& self) -> py::object {
             return decode(core::print(self.handle.node()->op()));
           }))
      .def("dump",
           [](const PyModule& self) { writeTo("stderr", core::print(self.handle.node()->op())); });
  defineCapsule(module, MLIR_PYTHON_CAPSULE_MODULE,
                [](py::handle self) { return unwrap<PyModule>(self).handle.raw().ptr; });
  defineCapsuleFactory(module, MLIR_PYTHON_CAPSULE_MODULE, [](void* raw) {
    return wrapModule(liveContext(mlirModuleGetContext({raw})).adopt(MlirModule{raw}));
  });
}

PyInsertionPoint pointBefore(const NodeRef& op) {
  return {{wrap(op->context())}, core::blockOf(*op), op};
}

void bindInsertionPoint(py::class_<PyInsertionPoint>& point) {
  const auto init = [](py::handle self, py::handle block, py::handle before) {
    if (block.is_none() == before.is_none()) {
      throw py::type_error("an InsertionPoint takes one Block or one Operation");
    }
    if (const auto* end = tryUnwrap<PyBlock>(block)) {
      end->node->requireAlive();
      return emplace<PyInsertionPoint>(self, PyInsertionPoint{{end->keeps}, end->node, nullptr});
    }
    emplace<PyInsertionPoint>(
        self, pointBefore(unwrap<PyOperationBase>(block.is_none() ? before : block).node()));
  };
  defineInit(point, init, "block"_a = py::none(), py::kw_only(), "beforeOperation"_a = py::none());
  point
      .def_static(
          "at_block_begin",
          [](const PyBlock& block) {
            return PyInsertionPoint{{block.keeps}, block.node, core::firstChild(*block.node)};
          },
          "block"_a)
      .def_static(
          "at_block_terminator",
          [](const PyBlock& block) {
            const MlirOperation terminator = mlirBlockGetTerminator(block.node->block());
            if (!terminator.ptr) throw py::value_error("the block has no terminator");
            return pointBefore(block.node->context().node(terminator));
          },
          "block"_a)
      .def_static(
          "after",
          [](Self op) {
            return PyInsertionPoint{{wrap(op.node()->context())},
                                    core::blockOf(*op.node()),
                                    core::nextSibling(*op.node())};
          },
          "operation"_a)
      .def(
          "insert", [](const PyInsertionPoint& self, Self op) { insert(self, *op.node()); },
          "operation"_a);
  for (const auto& [name, member] : {std::pair{"block", &PyInsertionPoint::block},
                                     {"ref_operation", &PyInsertionPoint::before}}) {
    point.def_property_readonly(name, [member](const PyInsertionPoint& self) {
      self.requireAlive();
      const NodeRef part = self.*member;
      return part && part == self.before ? wrapOperation(part) : wrap(part);
    });
  }
  defineScope(point, Scoped::InsertionPoint);
}

}  // namespace

void insert(const PyInsertionPoint& point, core::Node& op) {
  point.requireAlive();
  if (op.parent()) throw py::value_error("the operation is already in a block: move it instead");
  if (!point.before && mlirBlockGetTerminator(point.block->block()).ptr) {
    throw py::index_error(
        "cannot insert at the end of a block that has a terminator: "
        "use InsertionPoint.at_block_terminator(block)");
  }
  core::place(op, *point.block, point.before.get());
}

std::optional<PyInsertionPoint> resolveInsertionPoint(py::handle argument) {
  const py::object point = argument.is_none() ? current(Scoped::InsertionPoint)
                                              : py::reinterpret_borrow<py::object>(argument);
  if (point.is_none() || point.ptr() == Py_False) return std::nullopt;
  const PyInsertionPoint& found = unwrap<PyInsertionPoint>(point);
  found.requireAlive();
  return found;
}

NodeRef onlyResult(const core::Node& node) {
  const MlirOperation op = node.op();
  if (const intptr_t count = mlirOperationGetNumResults(op); count != 1) {
    throw py::value_error(core::quotedName(op) + " has " + std::to_string(count) +
                          " results, and 'result' needs exactly one");
  }
  return node.context().node(mlirOperationGetResult(op, 0));
}

PyOpView viewOf(const NodeRef& op) {
  py::object operation = wrapOperation(op);
  const core::OperationHandle* handle = unwrap<PyOperation>(operation).handle;
  return {{{std::move(operation)}, handle}};
}

py::object wrapOperation(const NodeRef& op) {
  if (!op->handle()) {
    py::object instance = allocate(classOf<PyOperation>);
    // A finalizer that the allocation ran may have asked for the same operation.
    if (!op->handle()) {
      emplace<PyOperation>(instance, op, instance);
      return instance;
    }
  }
  return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(op->handle()->wrapper()));
}

NodeRef operationOf(py::handle object) {
  if (const auto* module = tryUnwrap<PyModule>(object)) return module->handle.node();
  return unwrap<PyOperationBase>(object).node();
}

void bindOperations(py::module_& ir) {
  bindAsmState(ir);
  py::native_enum<MlirWalkOrder>(ir, "WalkOrder", "enum.Enum")
      .value("PRE_ORDER", MlirWalkPreOrder)
      .value("POST_ORDER", MlirWalkPostOrder)
      .finalize();
  py::native_enum<MlirWalkResult>(ir, "WalkResult", "enum.Enum")
      .value("ADVANCE", MlirWalkResultAdvance)
      .value("INTERRUPT", MlirWalkResultInterrupt)
      .value("SKIP", MlirWalkResultSkip)
      .finalize();
  for (size_t i = 0; i < walkResults.size(); ++i)
    walkResults[i] = ir.attr("WalkResult")(i).release();

  auto base = declare<PyOperationBase>(ir, "_OperationBase", "An Operation or an OpView.");
  auto operation =
      declare<PyOperation, PyOperationBase>(ir, "Operation", "The one handle to an operation.");
  declare<PyOpView, PyOperationBase>(ir, "OpView",
                                     "A view of an Operation, which Python code may subclass.");
  auto point = declare<PyInsertionPoint>(ir, "InsertionPoint", "Where new operations go.");
  bindOperationBase(base);
  bindModule(ir);
  bindInsertionPoint(point);

  defineCapsuleFactory(operation, MLIR_PYTHON_CAPSULE_OPERATION, [](void* raw) {
    return wrapOperation(liveContext(mlirOperationGetContext({raw})).node(MlirOperation{raw}));
  });
}

}  // namespace safe_mlir::python
