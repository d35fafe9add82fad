// The contents of the classes of safe_mlir.ir, and how to get between them and the core.
#pragma once

#include <map>
#include <optional>

#include "core/diagnostics.h"
#include "core/inspect.h"
#include "core/node.h"
#include "core/text.h"
#include "mlir-c/Bindings/Python/Interop.h"
#include "python/wrapper.h"

namespace safe_mlir::python {

using core::NodeRef;
using core::stringRef;

// `keeps` is the list of diagnostic handlers. Every other object keeps its PyContext alive.
struct PyContext : Wrapper {
  core::ContextRef context;
  bool emitsErrorDiagnostics = false;
};

inline py::object wrap(const core::Context& context) {
  return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(context.wrapper));
}

// Something that lives as long as its context does.
template <class Raw>
struct Uniqued : Wrapper {
  Raw raw;

  core::Context& context() const { return *static_cast<PyContext&>(contents(keeps)).context; }
  // Throws ValueError if it belongs to another context than `expected`.
  Raw in(const core::Context& expected) const {
    expected.requireSame(context().raw(), "argument");
    return raw;
  }
  // For the methods of a subclass, whose instances can be given any contents.
  Raw as(bool (*isKind)(Raw)) const {
    if (!isKind(raw)) throw py::type_error("this method is for another kind of type or attribute");
    return raw;
  }
};
using PyLocation = Uniqued<MlirLocation>;
using PyType = Uniqued<MlirType>;
using PyAttribute = Uniqued<MlirAttribute>;

struct NodeWrapper : Wrapper {
  explicit NodeWrapper(NodeRef held) : Wrapper{wrap(held->context())}, node(std::move(held)) {}
  NodeRef node;
};
struct PyRegion : NodeWrapper {
  using NodeWrapper::NodeWrapper;
};
struct PyBlock : NodeWrapper {
  using NodeWrapper::NodeWrapper;
};
struct PyValue : NodeWrapper {
  using NodeWrapper::NodeWrapper;
};

// An Operation or an OpView.
struct PyOperationBase : Wrapper {
  const core::OperationHandle* handle;
  // Throws RuntimeError if the handle has been invalidated.
  const NodeRef& node() const { return handle->node(); }
};

struct PyOperation : PyOperationBase {
  PyOperation(const NodeRef& op, py::handle self)
      : PyOperationBase{{wrap(op->context())}, &entry}, entry(op, self.ptr()) {}
  core::OperationHandle entry;
};

// `keeps` is the Operation.
struct PyOpView : PyOperationBase {};

struct PyModule : Wrapper {
  explicit PyModule(const NodeRef& op) : Wrapper{wrap(op->context())}, handle(op) {}
  core::ModuleHandle handle;
};

struct PyInsertionPoint : Wrapper {
  NodeRef block;
  NodeRef before;  // Null for the end of the block.

  void requireAlive() const {
    block->requireAlive();
    if (before) before->requireAlive();
  }
};

struct PyAsmState : Wrapper {
  std::unique_ptr<core::Namer> namer;
};

// Each gives an instance of the most specific class, or what a registered caster makes of that,
// or None for null.
py::object wrap(const NodeRef& node);
py::object wrap(core::Context& context, MlirType type);
py::object wrap(core::Context& context, MlirAttribute attribute);
py::object wrap(core::Context& context, MlirLocation location);
py::object wrap(MlirTypeID id);
py::object wrapOperation(const NodeRef& op);
py::object wrapNamed(core::Context& context, MlirNamedAttribute named);
// An instance of the operation's registered class. If it has none, the Operation or a bare OpView.
py::object wrapView(const NodeRef& op, bool evenIfGeneric = false);
PyOpView viewOf(const NodeRef& op);
// Each gives `plain`, or what the caster for that kind of type or attribute makes of it.
py::object castElement(MlirTypeID kind, py::object plain);
py::object castValue(const core::Node& value, py::object plain);
// A function of safe_mlir._registry.
py::object registry(const char* name);

// Throws ValueError unless the operation has exactly one.
NodeRef onlyResult(const core::Node& op);
// Null unless `object` is an OpResultList.
NodeRef ownerOfResults(py::handle object);
// None stands for the current insertion point, if any, and False for none at all.
std::optional<PyInsertionPoint> resolveInsertionPoint(py::handle argument);
void insert(const PyInsertionPoint& point, core::Node& op);

// The live operation of an Operation, OpView or Module. Raises TypeError for anything else.
NodeRef operationOf(py::handle object);
// The entries of a dict from names to Attributes of `context`, or none for None.
std::map<std::string, MlirAttribute> attributesIn(py::handle dictionary,
                                                  const core::Context& context);
// Throws ValueError unless a live Context owns `raw`.
core::Context& liveContext(MlirContext raw);

// The `with` stack of the calling thread. Arguments are None where the caller left them out.
enum class Scoped { Context = 1, Location, InsertionPoint };
// Defines `__enter__`, `__exit__` and `current`.
void defineScope(py::handle bound, Scoped kind);
// None if there is none.
py::object current(Scoped kind);
// The argument or else the current one. The result keeps the Python object alive.
struct ResolvedContext {
  explicit ResolvedContext(py::handle argument);
  core::Context* operator->() const { return context; }
  core::Context& operator*() const { return *context; }

  py::object object;
  core::Context* context;
};
// The argument, or else the current location, or else an unknown one in `fallback` if given.
PyLocation resolveLocation(py::handle location, core::Context* fallback);

// Runs `work`, then gives what MLIR said to the context's handlers. A core::Failure becomes an
// MLIRError that holds the errors.
void diagnosed(core::Context& context, llvm::function_ref<void()> work);

template <class Work>
py::object wrapDiagnosed(core::Context& context, const Work& work) {
  decltype(work()) result{};
  diagnosed(context, [&] { result = work(); });
  return wrap(context, result);
}

// A live view of the parts of an operation, region or block.
enum class List { Regions, Blocks, Operations, Arguments, Operands, Results, Successors };
py::object listOf(const NodeRef& owner, List list);
py::object attributeMapOf(const NodeRef& op);
// Defines `__iter__` by `__len__` and `__getitem__`, with an iterator of a new class `name`.
void defineIteration(const py::module_& ir, py::handle bound, const char* name);

void bindContext(py::module_& ir);
void bindTypes(py::module_& ir);
void bindAttributes(py::module_& ir);
void bindDenseAttributes(py::module_& ir);
void bindBlocks(py::module_& ir);
void bindOperations(py::module_& ir);
void bindViews(py::module_& ir);
void bindTables(py::module_& ir);
void bindAffine(py::module_& ir);

}  // namespace safe_mlir::python
