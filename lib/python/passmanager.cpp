// safe_mlir.passmanager, and the native steps of safe_mlir.rewrite and the transform interpreter.
#include "core/navigate.h"
#include "llvm/ADT/ScopeExit.h"
#include "passes/pass_manager.h"
#include "passes/rewriting.h"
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

void enableIrPrinting(const PyPassManager& self, bool beforeAll, bool afterAll, bool moduleScope,
                      bool afterChange, bool afterFailure, std::optional<int64_t> elements,
                      std::optional<int64_t> resources, bool debugInfo, bool generic) {
  self.get()->enableIrPrinting({beforeAll, afterAll, moduleScope, afterChange, afterFailure,
                                elements.value_or(-1), resources.value_or(-1), debugInfo, generic});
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
      .def("enable_ir_printing", enableIrPrinting, "print_before_all"_a = false,
           "print_after_all"_a = true, "print_module_scope"_a = false,
           "print_after_change"_a = false, "print_after_failure"_a = false,
           "large_elements_limit"_a = py::none(), "large_resource_limit"_a = py::none(),
           "enable_debug_info"_a = false, "print_generic_op_form"_a = false)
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

void bindRewriting(py::module_& module) {
  module.def("rewrite_greedily", [](py::handle operation, py::handle patterns, int64_t iterations,
                                    int64_t rewrites, bool topDown, bool folds,
                                    bool mergesConstants, int64_t simplification) {
    const NodeRef op = operationOf(operation);
    const NodeRef pdl = patterns.is_none() ? nullptr : operationOf(patterns);
    bool converged = false;
    diagnosed(op->context(), [&] {
      converged = passes::rewriteGreedily(
          op, pdl, {iterations, rewrites, topDown, folds, mergesConstants, simplification});
    });
    return converged;
  });
  module.def("apply_transform", [](py::handle payload, py::handle sequence, py::handle library,
                                   bool expensiveChecks, bool singleTopLevelOp) {
    const std::array ops{operationOf(payload), operationOf(sequence), operationOf(library)};
    diagnosed(ops[0]->context(), [&] {
      passes::applyTransform(ops[0], ops[1], ops[2], {expensiveChecks, singleTopLevelOp});
    });
  });
  module.def("merge_symbols", [](py::handle target, py::handle source) {
    const std::array ops{operationOf(target), operationOf(source)};
    diagnosed(ops[0]->context(), [&] { passes::mergeSymbols(ops[0], ops[1]); });
  });
  // The operations before and after, each None if there is none.
  module.def("neighbours", [](const PyOperationBase& op) {
    const std::array both{core::previousSibling(*op.node()), core::nextSibling(*op.node())};
    const auto wrapped = [&](size_t i) { return both[i] ? wrapOperation(both[i]) : py::none(); };
    return py::make_tuple(wrapped(0), wrapped(1));
  });
  module.def("is_valid_handle", [](const PyOperationBase& op) {
    return op.handle->identity()->handle() == op.handle;
  });
}

const Submodule kPassManager("passmanager", bindPassManager);
const Submodule kRewriting("_rewriting", bindRewriting);

}  // namespace
}  // namespace safe_mlir::python
