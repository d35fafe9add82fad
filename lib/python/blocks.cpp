// Region, Block and Value, and the lists and iterators that lead to them.
#include <array>
#include <functional>

#include "core/edit.h"
#include "core/inspect.h"
#include "core/navigate.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

using core::Node;

struct PyIterator : Wrapper {
  // Gives a null object at the end. It holds no Python reference.
  std::function<py::object()> next;
};

struct PyOpOperand : NodeWrapper {
  intptr_t index;
};

struct ListKind {
  const char* name;
  intptr_t (*size)(const Node& owner);
  NodeRef (*item)(const Node& owner, intptr_t index);
  PyTypeObject* type = nullptr;
};

template <auto raw, auto count, auto get>
constexpr ListKind indexed(const char* name) {
  return {name, [](const Node& owner) { return count((owner.*raw)()); },
          [](const Node& owner, intptr_t index) {
            const auto object = (owner.*raw)();
            return owner.context().node(get(object, core::position(index, count(object))));
          }};
}

// In the order of the enum List.
std::array listKinds{
    indexed<&Node::op, mlirOperationGetNumRegions, mlirOperationGetRegion>("RegionSequence"),
    ListKind{"BlockList", core::childCount, core::childAt},
    ListKind{"OperationList", core::childCount, core::childAt},
    indexed<&Node::block, mlirBlockGetNumArguments, mlirBlockGetArgument>("BlockArgumentList"),
    indexed<&Node::op, mlirOperationGetNumOperands, mlirOperationGetOperand>("OpOperandList"),
    indexed<&Node::op, mlirOperationGetNumResults, mlirOperationGetResult>("OpResultList"),
    indexed<&Node::op, mlirOperationGetNumSuccessors, mlirOperationGetSuccessor>("OpSuccessors"),
};

ListKind& kindOf(List list) { return listKinds[static_cast<size_t>(list)]; }

struct PyList : NodeWrapper {
  const ListKind* kind;

  // The owner, for a method that only one kind of list has.
  Node& ownerOf(List list) const {
    if (kind != &kindOf(list)) throw py::type_error("this method is for another kind of list");
    return *node;
  }
};

PyTypeObject* opResultClass;
PyTypeObject* blockArgumentClass;
PyTypeObject* blockIteratorClass;
PyTypeObject* operationIteratorClass;
PyTypeObject* useIteratorClass;

py::object iterateChildren(const NodeRef& parent) {
  auto next = [cursor = core::Cursor(parent)]() mutable {
    const NodeRef child = cursor.next();
    return child ? wrap(child) : py::object();
  };
  return make(PyIterator{{wrap(parent->context())}, std::move(next)},
              parent->kind() == core::Kind::Region ? blockIteratorClass : operationIteratorClass);
}

py::object iterate(const PyList& self) {
  if (self.kind->item == core::childAt) return iterateChildren(self.node);
  self.node->requireAlive();
  return make(PyIterator{
      {self.keeps}, [owner = self.node, kind = self.kind, index = intptr_t{0}]() mutable {
        return index < kind->size(*owner) ? wrap(kind->item(*owner, index++)) : py::object();
      }});
}

// The uses that exist now, less those that are gone by the time that their turn comes.
py::object iterateUses(const PyValue& self) {
  auto next = [value = self.node, uses = core::uses(*self.node), index = size_t{0}]() mutable {
    const MlirValue raw = value->value();
    while (index < uses.size()) {
      const core::Use use = std::move(uses[index++]);
      if (use.op->alive() && use.index < mlirOperationGetNumOperands(use.op->op()) &&
          mlirOperationGetOperand(use.op->op(), use.index).ptr == raw.ptr) {
        return make(PyOpOperand{NodeWrapper(use.op), use.index});
      }
    }
    return py::object();
  };
  return make(PyIterator{{self.keeps}, std::move(next)}, useIteratorClass);
}

// As slots, the end of an iteration costs no C++ exception.
template <bool advances>
PyObject* iteratorSlot(PyObject* self) {
  try {
    const PyIterator& iterator = unwrap<PyIterator>(self);
    return advances ? iterator.next().release().ptr() : Py_NewRef(self);
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

void setUpIterator(PyHeapTypeObject* type) {
  setUpClass(type);
  type->ht_type.tp_iter = iteratorSlot<false>;
  type->ht_type.tp_iternext = iteratorSlot<true>;
}

std::vector<core::Argument> argumentsOf(core::Context& context, py::handle types,
                                        py::handle locations) {
  const auto rawTypes =
      convertEach(types, [&](py::handle type) { return unwrap<PyType>(type).in(context); });
  auto rawLocations =
      convertEach(locations, [&](py::handle at) { return unwrap<PyLocation>(at).in(context); });
  if (locations.is_none()) {
    rawLocations.resize(rawTypes.size(), resolveLocation(py::none(), &context).raw);
  }
  if (rawLocations.size() != rawTypes.size()) {
    throw py::value_error("a block needs as many argument locations as argument types");
  }
  std::vector<core::Argument> arguments(rawTypes.size());
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = {rawTypes[i], rawLocations[i]};
  return arguments;
}

py::object createBeside(const Node& block, core::Side side, py::handle types,
                        py::handle locations) {
  block.requireAlive();
  const auto arguments = argumentsOf(block.context(), types, locations);
  const MlirBlock raw = block.block();
  const MlirBlock before = side == core::Side::Before ? raw : mlirBlockGetNextInRegion(raw);
  return wrap(core::createBlock(*block.parent(), before, arguments));
}

py::object typeOf(const PyValue& self) {
  return wrap(self.node->context(), mlirValueGetType(self.node->value()));
}

py::object parentOf(const Node& node) {
  node.requireAlive();
  return wrap(NodeRef(node.parent()));
}

void bindLists(const py::module_& ir) {
  const auto iterator =
      declare<PyIterator>(ir, "_Iterator", "Steps through a list of IR objects.", setUpIterator);
  blockIteratorClass = asType(deriveClass(ir, "BlockIterator", iterator));
  operationIteratorClass = asType(deriveClass(ir, "OperationIterator", iterator));
  useIteratorClass = asType(deriveClass(ir, "OpOperandIterator", iterator));
  auto base = declare<PyList>(ir, "_List", "A live view of the parts of an IR object.");
  base.def("__len__", [](const PyList& self) { return self.kind->size(*self.node); })
      .def("__iter__", iterate)
      .def("__getitem__", [](const PyList& self,
                             intptr_t index) { return wrap(self.kind->item(*self.node, index)); })
      .def("__getitem__",
           [](const PyList& self, const py::slice& slice) -> py::object {
             const py::object items = py::list(iterate(self))[slice];
             const auto is = [&](List list) { return self.kind == &kindOf(list); };
             const bool hasValues = is(List::Arguments) || is(List::Operands) || is(List::Results);
             return hasValues ? registry("ValueList")(items) : items;
           })
      .def("__add__",
           [](const PyList& self, py::handle other) { return joined(iterate(self), other); });
  for (ListKind& kind : listKinds) kind.type = asType(deriveClass(ir, kind.name, base));

  const auto subclass = [](List list) {
    return py::reinterpret_borrow<py::class_<PyList>>(
        reinterpret_cast<PyObject*>(kindOf(list).type));
  };
  subclass(List::Blocks)
      .def(
          "append",
          [](const PyList& self, const py::args& types, py::handle locations) {
            Node& region = self.ownerOf(List::Blocks);
            region.requireAlive();
            return wrap(
                core::createBlock(region, {}, argumentsOf(region.context(), types, locations)));
          },
          "arg_locs"_a = py::none());
  subclass(List::Operands)
      .def("__setitem__", [](const PyList& self, intptr_t index, const PyValue& value) {
        core::setOperand(self.ownerOf(List::Operands), index, *value.node);
      });
  subclass(List::Successors)
      .def("__setitem__", [](const PyList& self, intptr_t index, const PyBlock& block) {
        core::setSuccessor(self.ownerOf(List::Successors), index, *block.node);
      });
  subclass(List::Results).def_property_readonly("owner", [](const PyList& self) {
    return wrap(self.node);
  });
  for (const List list : {List::Arguments, List::Operands, List::Results}) {
    subclass(list).def_property_readonly("types", [](const PyList& self) {
      py::list types;
      for (intptr_t i = 0; i < self.kind->size(*self.node); ++i) {
        types.append(typeOf(PyValue(self.kind->item(*self.node, i))));
      }
      return types;
    });
  }
}

void bindRegion(py::class_<PyRegion>& region) {
  region
      .def_property_readonly(
          "blocks", +[](const PyRegion& self) { return listOf(self.node, List::Blocks); })
      .def_property_readonly(
          "owner", +[](const PyRegion& self) { return parentOf(*self.node); })
      .def("__iter__", +[](const PyRegion& self) { return iterateChildren(self.node); });
  defineIdentity(region,
                 [](py::handle self) -> const void* { return unwrap<PyRegion>(self).node.get(); });
}

void bindBlock(py::class_<PyBlock>& block) {
  block
      .def_property_readonly(
          "owner",
          +[](const PyBlock& self) {
            self.node->requireAlive();
            return wrap(NodeRef(self.node->parentOperation()));
          })
      .def_property_readonly(
          "region", +[](const PyBlock& self) { return parentOf(*self.node); })
      .def_property_readonly(
          "arguments", +[](const PyBlock& self) { return listOf(self.node, List::Arguments); })
      .def_property_readonly(
          "operations", +[](const PyBlock& self) { return listOf(self.node, List::Operations); })
      .def(
          "__iter__", +[](const PyBlock& self) { return iterateChildren(self.node); })
      .def(
          "__str__",
          +[](const PyBlock& self) -> py::object {
            return decode(core::print(self.node->block()));
          })
      .def(
          "add_argument",
          [](const PyBlock& self, const PyType& type, const PyLocation& location) {
            return wrap(core::addArgument(*self.node, {type.raw, location.raw}));
          },
          "type"_a, "loc"_a)
      .def(
          "erase_argument",
          [](const PyBlock& self, intptr_t index) { core::eraseArgument(*self.node, index); },
          "index"_a)
      .def(
          "append",
          [](const PyBlock& self, const PyOperationBase& op) {
            core::place(*op.node(), *self.node, nullptr);
          },
          "operation"_a)
      .def(
          "append_to",
          [](const PyBlock& self, const PyRegion& region) {
            core::appendBlock(*self.node, *region.node);
          },
          "region"_a)
      .def_static(
          "create_at_start",
          [](const PyRegion& parent, py::handle types, py::handle locations) {
            Node& region = *parent.node;
            region.requireAlive();
            const auto arguments = argumentsOf(region.context(), types, locations);
            return wrap(
                core::createBlock(region, mlirRegionGetFirstBlock(region.region()), arguments));
          },
          "parent"_a, "arg_types"_a = py::none(), "arg_locs"_a = py::none());
  for (const auto& [name, side] :
       {std::pair{"create_before", core::Side::Before}, {"create_after", core::Side::After}}) {
    block.def(
        name,
        [side](const PyBlock& self, const py::args& types, py::handle locations) {
          return createBeside(*self.node, side, types, locations);
        },
        "arg_locs"_a = py::none());
  }
  defineIdentity(block,
                 [](py::handle self) -> const void* { return unwrap<PyBlock>(self).node.get(); });
  defineCapsule(block, MLIR_PYTHON_CAPSULE_BLOCK, [](py::handle self) -> const void* {
    return unwrap<PyBlock>(self).node->block().ptr;
  });
}

std::string describe(const PyValue& self) {
  const MlirValue raw = self.node->value();
  return mlirValueIsAOpResult(raw) ? core::print(mlirOpResultGetOwner(raw))
                                   : core::printed(mlirValuePrint, raw);
}

PyValue require(const PyValue& value, bool (*matches)(MlirValue), py::handle bound) {
  if (!matches(value.node->value())) {
    throw py::value_error(std::string("Cannot cast value to ") + asType(bound)->tp_name);
  }
  return value;
}

void defineValueCast(py::handle bound, bool (*matches)(MlirValue)) {
  defineInit(
      bound,
      [bound, matches](py::handle self, const PyValue& value) {
        emplace<PyValue>(self, require(value, matches, bound));
      },
      "value"_a);
}

PyTypeObject* defineValueKind(const py::module_& ir, const char* name, bool (*matches)(MlirValue),
                              const char* numberName, intptr_t (*number)(MlirValue)) {
  auto kind = derive<PyValue>(ir, name, ir.attr("Value"));
  defineValueCast(kind, matches);
  kind.def_static(
          "isinstance", [matches](const PyValue& other) { return matches(other.node->value()); },
          "other_value"_a)
      .def_property_readonly(numberName,
                             [bound = py::handle(kind), matches, number](const PyValue& self) {
                               return number(require(self, matches, bound).node->value());
                             });
  return asType(kind);
}

void replaceUsesExcept(const PyValue& self, const PyValue& with, py::handle exceptions) {
  const auto ops = tryUnwrap<PyOperationBase>(exceptions) ? std::vector{operationOf(exceptions)}
                                                          : convertEach(exceptions, operationOf);
  core::replaceUses(*self.node, *with.node, ops);
}

void bindValue(const py::module_& ir, py::class_<PyValue>& value) {
  defineValueCast(value, [](MlirValue) { return true; });
  value.def_property_readonly("type", typeOf)
      .def_property_readonly("uses", iterateUses)
      .def_property_readonly(
          "owner", +[](const PyValue& self) { return parentOf(*self.node); })
      .def_property_readonly(
          "context",
          +[](const PyValue& self) {
            self.node->requireAlive();
            return self.keeps;
          })
      .def_property_readonly(
          "location",
          +[](const PyValue& self) {
            return wrap(self.node->context(), mlirValueGetLocation(self.node->value()));
          })
      .def(
          "maybe_downcast", +[](const PyValue& self) { return wrap(self.node); })
      .def("__str__",
           [](py::handle self) {
             const std::string text = describe(unwrap<PyValue>(self));
             return decode(std::string(py::str(py::type::of(self).attr("__name__"))) + "(" + text +
                           ")");
           })
      .def("dump", [](const PyValue& self) { writeTo("stderr", describe(self) + "\n"); })
      .def(
          "get_name",
          [](const PyValue& self, const PyAsmState& state) {
            return decode(state.namer->nameOf(*self.node));
          },
          "state"_a)
      .def(
          "get_name",
          [](const PyValue& self, bool localScope, bool namesFromLocations) {
            self.node->requireAlive();
            core::Namer namer(self.node->parentOperation(),
                              {.localScope = localScope, .namesFromLocations = namesFromLocations});
            return decode(namer.nameOf(*self.node));
          },
          "use_local_scope"_a = false, "use_name_loc_as_prefix"_a = false)
      .def(
          "set_type",
          [](const PyValue& self, const PyType& type) { core::setType(*self.node, type.raw); },
          "type"_a)
      .def(
          "replace_all_uses_with",
          [](const PyValue& self, const PyValue& with) {
            core::replaceUses(*self.node, *with.node);
          },
          "with_"_a)
      .def("replace_all_uses_except", replaceUsesExcept, "with_"_a, "exceptions"_a);
  defineIdentity(value,
                 [](py::handle self) -> const void* { return unwrap<PyValue>(self).node.get(); });
  defineCapsule(value, MLIR_PYTHON_CAPSULE_VALUE,
                [](py::handle self) { return unwrap<PyValue>(self).node->value().ptr; });
  defineCapsuleFactory(value, MLIR_PYTHON_CAPSULE_VALUE, [](void* raw) {
    return wrap(liveContext(mlirValueGetContext({raw})).node(MlirValue{raw}));
  });
  // Generated code annotates with `Value[IntegerType]`.
  value.attr("__class_getitem__") = owned(PyClassMethod_New(
      py::cpp_function([](const py::object& type, py::handle /*item*/) { return type; }).ptr()));
  opResultClass = defineValueKind(ir, "OpResult", mlirValueIsAOpResult, "result_number",
                                  mlirOpResultGetResultNumber);
  blockArgumentClass = defineValueKind(ir, "BlockArgument", mlirValueIsABlockArgument, "arg_number",
                                       mlirBlockArgumentGetArgNumber);

  declare<PyOpOperand>(ir, "OpOperand", "One use of a value.")
      .def_property_readonly("owner", [](const PyOpOperand& self) { return wrap(self.node); })
      .def_property_readonly("operand_number", [](const PyOpOperand& self) {
        self.node->requireAlive();
        return self.index;
      });
}

}  // namespace

py::object wrap(const NodeRef& node) {
  if (!node) return py::none();
  if (node->kind() == core::Kind::Operation) return wrapView(node);
  if (node->kind() == core::Kind::Region) return make(PyRegion(node));
  if (node->kind() == core::Kind::Block) return make(PyBlock(node));
  const bool isResult = mlirValueIsAOpResult(node->value());
  return castValue(*node, make(PyValue(node), isResult ? opResultClass : blockArgumentClass));
}

py::object listOf(const NodeRef& owner, List list) {
  owner->requireAlive();
  return make(PyList{NodeWrapper(owner), &kindOf(list)}, kindOf(list).type);
}

NodeRef ownerOfResults(py::handle object) {
  const PyList* list = tryUnwrap<PyList>(object);
  return list && list->kind == &kindOf(List::Results) ? list->node : nullptr;
}

void defineIteration(const py::module_& ir, py::handle bound, const char* name) {
  PyTypeObject* type = asType(deriveClass(ir, name, ir.attr("_Iterator")));
  py::reinterpret_borrow<py::class_<PyAttribute>>(bound).def("__iter__", [type](py::handle self) {
    unwrap<PyAttribute>(self);
    auto next = [self, index = size_t{0}]() mutable {
      return index < py::len(self) ? py::object(self[py::int_(index++)]) : py::object();
    };
    return make(PyIterator{{py::reinterpret_borrow<py::object>(self)}, std::move(next)}, type);
  });
}

void bindBlocks(py::module_& ir) {
  auto region = declare<PyRegion>(ir, "Region", "A list of blocks that an operation owns.");
  auto block = declare<PyBlock>(ir, "Block", "A list of operations, with arguments.");
  auto value = declare<PyValue>(ir, "Value", "A result of an operation or a block's argument.");
  bindLists(ir);
  bindRegion(region);
  bindBlock(block);
  bindValue(ir, value);
}

}  // namespace safe_mlir::python
