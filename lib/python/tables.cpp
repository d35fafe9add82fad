// The classes that look things up by name: OpAttributeMap and SymbolTable.
#include "core/edit.h"
#include "core/navigate.h"
#include "core/symbols.h"
#include "mlir-c/BuiltinAttributes.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

using Op = const PyOperationBase&;

struct PyAttributeMap : NodeWrapper {
  using NodeWrapper::NodeWrapper;

  MlirAttribute find(const std::string& name) const {
    return mlirOperationGetAttributeByName(node->op(), stringRef(name));
  }
  intptr_t size() const { return mlirOperationGetNumAttributes(node->op()); }
};

struct PySymbolTable : NodeWrapper {
  using NodeWrapper::NodeWrapper;

  NodeRef at(const std::string& name) const {
    NodeRef symbol = core::lookupSymbol(*node, name);
    if (!symbol) throwMissingKey(name);
    return symbol;
  }
};

enum class Part { Name, Attribute, Both };

py::list listEach(const PyAttributeMap& self, Part part) {
  py::list all;
  for (intptr_t i = 0; i < self.size(); ++i) {
    const MlirNamedAttribute named = mlirOperationGetAttribute(self.node->op(), i);
    const py::tuple both =
        py::make_tuple(decode(core::view(named.name)), wrap(self.node->context(), named.attribute));
    all.append(part == Part::Both ? py::object(both) : both[part == Part::Name ? 0 : 1]);
  }
  return all;
}

void bindAttributeMap(const py::module_& ir) {
  using Self = const PyAttributeMap&;
  declare<PyAttributeMap>(ir, "OpAttributeMap", "A live view of an operation's attributes.")
      .def("__len__", [](Self self) { return self.size(); })
      .def("__contains__",
           [](Self self, const std::string& name) { return self.find(name).ptr != nullptr; })
      .def("__getitem__",
           [](Self self, const std::string& name) {
             const MlirAttribute found = self.find(name);
             if (!found.ptr) throwMissingKey(name);
             return wrap(self.node->context(), found);
           })
      .def("__getitem__",
           [](Self self, intptr_t index) {
             index = core::position(index, self.size());
             return wrapNamed(self.node->context(),
                              mlirOperationGetAttribute(self.node->op(), index));
           })
      .def(
          "get",
          [](Self self, const std::string& name, py::object otherwise) {
            const MlirAttribute found = self.find(name);
            return found.ptr ? wrap(self.node->context(), found) : std::move(otherwise);
          },
          "key"_a, "default"_a = py::none())
      .def(
          "keys", +[](Self self) { return listEach(self, Part::Name); })
      .def(
          "values", +[](Self self) { return listEach(self, Part::Attribute); })
      .def(
          "items", +[](Self self) { return listEach(self, Part::Both); })
      .def("__setitem__",
           [](Self self, const std::string& name, const PyAttribute& attribute) {
             core::setAttribute(*self.node, name, attribute.raw);
           })
      .def("__delitem__", [](Self self, const std::string& name) {
        if (!core::removeAttribute(*self.node, name)) throwMissingKey(name);
      });
}

void setString(core::Node& symbol, std::string_view name, std::string_view value) {
  core::stringAttribute(symbol, core::kSymbolName);
  core::setAttribute(symbol, name, mlirStringAttrGet(symbol.context().raw(), stringRef(value)));
}

void setVisibility(Op symbol, const std::string& visibility) {
  core::Node& op = *symbol.node();
  if (visibility != "public" && visibility != "private" && visibility != "nested") {
    throw py::value_error("the visibility must be 'public', 'private' or 'nested'");
  }
  setString(op, core::kSymbolVisibility, visibility);
}

void walkSymbolTables(Op from, bool allUsesVisible, const py::function& callback) {
  for (const auto& [op, visible] : core::symbolTablesIn(*from.node(), allUsesVisible)) {
    if (op->alive()) callback(wrapOperation(op), visible);
  }
}

void bindSymbolTable(const py::module_& ir) {
  using Self = const PySymbolTable&;
  auto table = declare<PySymbolTable>(ir, "SymbolTable", "A live view of an operation's symbols.");
  defineInit(table, [](py::handle self, Op op) {
    if (!native::isSymbolTable(op.node()->op())) {
      throw py::type_error(core::quotedName(op.node()->op()) + " is not a symbol table");
    }
    emplace<PySymbolTable>(self, op.node());
  });
  table.def("__getitem__", [](Self self, const std::string& name) { return wrap(self.at(name)); })
      .def("__contains__",
           [](Self self, const std::string& name) {
             return core::lookupSymbol(*self.node, name) != nullptr;
           })
      .def(
          "__delitem__",
          [](Self self, const std::string& name) { core::eraseSymbol(*self.node, *self.at(name)); })
      .def(
          "insert",
          [](Self self, Op op) {
            return wrap(self.node->context(), core::insertSymbol(*self.node, *op.node()));
          },
          "operation"_a)
      .def(
          "erase", [](Self self, Op op) { core::eraseSymbol(*self.node, *op.node()); },
          "operation"_a)
      .def_static(
          "set_symbol_name",
          [](Op symbol, const std::string& name) {
            setString(*symbol.node(), core::kSymbolName, name);
          },
          "symbol"_a, "name"_a)
      .def_static("set_visibility", setVisibility, "symbol"_a, "visibility"_a)
      .def_static(
          "replace_all_symbol_uses",
          [](const std::string& oldName, const std::string& newName, Op from) {
            core::replaceSymbolUses(*from.node(), oldName, newName);
          },
          "old_symbol"_a, "new_symbol"_a, "from_op"_a)
      .def_static("walk_symbol_tables", walkSymbolTables, "from_op"_a, "all_sym_uses_visible"_a,
                  "callback"_a);
  for (const auto& [method, name] : {std::pair{"get_symbol_name", core::kSymbolName},
                                     {"get_visibility", core::kSymbolVisibility}}) {
    table.def_static(
        method,
        [name](Op symbol) {
          return wrap(symbol.node()->context(), core::stringAttribute(*symbol.node(), name));
        },
        "symbol"_a);
  }
}

}  // namespace

py::object attributeMapOf(const NodeRef& op) { return make(PyAttributeMap(op)); }

void bindTables(py::module_& ir) {
  bindAttributeMap(ir);
  bindSymbolTable(ir);
}

}  // namespace safe_mlir::python
