// safe_mlir.passmanager: PassManager, and passes written in Python.
#include "core/navigate.h"
#include "llvm/ADT/ScopeExit.h"
#include "passes/pass_manager.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

// `keeps` is (context, list of callables). The passes find their callables by index.
struct PyPassManager : Wrapper {
  std::shared_ptr<passes::PassManager> manager;

  // A reference of the caller's own, since a callback can release this object's.
  std::shared_ptr<passes::PassManager> get() const {
    if (!manager) throw std::runtime_error("the PassManager was destroyed by _testing_release()");
    return manager;
  }
};

struct PyExternalPass : Wrapper {
  bool running = true;
  bool failed = false;
};

PyPassManager manage(const ResolvedContext& context, std::unique_ptr<passes::PassManager> manager) {
  return {{py::make_tuple(context.object, py::list())}, std::move(manager)};
}

bool callPass(const py::object& callable, const NodeRef& op) {
  const py::object pass = make(PyExternalPass{});
  auto& state = unwrap<PyExternalPass>(pass);
  const llvm::scope_exit finish([&] { state.running = false; });
  callable(wrapOperation(op), pass);
  return !state.failed;
}

void addCallable(const PyPassManager& self, const py::function& run,
                 const std::optional<std::string>& name, const std::optional<std::string>& argument,
                 const std::optional<std::string>& description,
                 const std::optional<std::string>& opName) {
  const passes::PassInfo info{
      name ? *name : toString(py::getattr(run, "__name__", py::str("python"))),
      argument.value_or(""), description.value_or(""), opName.value_or("")};
  py::list callables = py::tuple(self.keeps)[1];
  self.get()->add(info, [all = py::handle(callables), index = callables.size()](const NodeRef& op) {
    return callPass(py::reinterpret_borrow<py::list>(all)[index], op);
  });
  callables.append(run);
}

void registerPythonPass(const std::string& name, const py::function& function) {
  passes::registerPass(name, [function](const NodeRef& anchor) {
    core::walk(anchor, MlirWalkPostOrder, [&](const NodeRef& op) {
      function(wrapOperation(op));
      return MlirWalkResultAdvance;
    });
    return true;
  });
}

void bindPassManager(py::module_& module) {
  using Self = const PyPassManager&;
  declare<PyExternalPass>(module, "ExternalPass", "The pass that is calling a Python callable.")
      .def("signal_pass_failure", [](PyExternalPass& self) {
        if (!self.running) throw std::runtime_error("the pass has already finished");
        self.failed = true;
      });

  auto manager = declare<PyPassManager>(module, "PassManager", "A pipeline of passes.");
  defineInit(
      manager,
      [](py::handle self, const std::string& anchor, py::handle argument) {
        const ResolvedContext context(argument);
        emplace<PyPassManager>(
            self, manage(context, std::make_unique<passes::PassManager>(&*context, anchor)));
      },
      "anchor_op"_a = "any", "context"_a = py::none());
  manager
      .def_static(
          "parse",
          [](const std::string& pipeline, py::handle argument) {
            const ResolvedContext context(argument);
            return manage(context, passes::PassManager::parse(&*context, pipeline));
          },
          "pipeline"_a, "context"_a = py::none())
      .def(
          "add", [](Self self, const std::string& pipeline) { self.get()->add(pipeline); },
          "pipeline"_a)
      .def("add", addCallable, "run"_a, "name"_a = py::none(), "argument"_a = "",
           "description"_a = "", "op_name"_a = "")
      .def(
          "enable_verifier", [](Self self, bool enable) { self.get()->enableVerifier(enable); },
          "enable"_a)
      .def(
          "run",
          // Handles under the anchor are invalidated whatever `invalidate_ops` says.
          [](Self self, py::handle operation, bool /*invalidateOps*/) {
            const auto running = self.get();
            const NodeRef anchor = operationOf(operation);
            diagnosed(running->context(), [&] { running->run(anchor); });
          },
          "operation"_a, "invalidate_ops"_a = true)
      .def("_testing_release", [](PyPassManager& self) { self.manager.reset(); })
      .def("__str__", [](Self self) { return decode(self.get()->text()); });
  defineCapsule(manager, MLIR_PYTHON_CAPSULE_PASS_MANAGER, [](py::handle self) -> const void* {
    return unwrap<PyPassManager>(self).get()->raw().ptr;
  });
  defineCapsuleFactory(manager, MLIR_PYTHON_CAPSULE_PASS_MANAGER, refuseForeignCapsule);

  module.def("register_python_pass", registerPythonPass, "name"_a, "fn"_a,
             "Lets pipelines name a pass that calls fn(op) on each operation, children first.");
}

const Submodule kPassManager("passmanager", bindPassManager);

}  // namespace
}  // namespace safe_mlir::python
