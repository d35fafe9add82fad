// Context, Location, the `with` stack and diagnostics.
#include <pybind11/native_enum.h>

#include <array>

#include "core/helper_process.h"
#include "mlir-c/BuiltinAttributes.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

struct PyDiagnostic : Wrapper {
  core::Diagnostic diagnostic;
};

// `keeps` is (context, entry). An entry of the context's handlers is [callback, had_error].
struct PyDiagnosticHandler : Wrapper {
  py::object context() const { return py::tuple(keeps)[0]; }
  py::list entry() const { return py::tuple(keeps)[1]; }
  py::list siblings() const { return contents(context()).keeps; }
  bool attached() const { return !entry()[0].is_none(); }
};

struct PyDialectRegistry : Wrapper {
  std::unique_ptr<void, void (*)(void*)> registry{
      mlirDialectRegistryCreate().ptr, [](void* raw) { mlirDialectRegistryDestroy({raw}); }};
};

py::handle mlirError;
py::handle badInputError;

// Frames are (entered object, context, location, insertion point). The stack lives in the thread's
// state, so that CPython releases what was left open while it still can.
py::list scopeStack() {
  static PyObject* const key = PyUnicode_InternFromString("safe_mlir.scopes");
  const auto state = py::reinterpret_borrow<py::dict>(PyThreadState_GetDict());
  if (PyObject* stack = PyDict_GetItem(state.ptr(), key)) {
    return py::reinterpret_borrow<py::object>(stack);
  }
  py::list stack;
  state[py::handle(key)] = stack;
  return stack;
}

py::object topFrameItem(size_t index) {
  const py::list stack = scopeStack();
  if (stack.empty()) return py::none();
  return py::tuple(stack[stack.size() - 1])[index];
}

void enterScope(const py::object& self, Scoped kind) {
  const py::object context = kind == Scoped::Context ? self : contents(self).keeps;
  const bool inherits = current(Scoped::Context).is(context);
  const auto slot = [&](Scoped wanted) -> py::object {
    if (wanted == kind) return self;
    return inherits ? current(wanted) : py::none();
  };
  scopeStack().append(
      py::make_tuple(self, context, slot(Scoped::Location), slot(Scoped::InsertionPoint)));
}

std::string describe(const core::Diagnostic& diagnostic, const char* indent = "") {
  static constexpr std::array kSeverities{"error", "warning", "note", "remark"};
  const std::string location = core::printed(mlirLocationPrint, diagnostic.location);
  std::string text = std::string(indent) + kSeverities[diagnostic.severity] + ": " +
                     location.substr(4, location.size() - 5) + ": " + diagnostic.message;
  for (const core::Diagnostic& note : diagnostic.notes) text += "\n" + describe(note, " ");
  return text;
}

bool callHandler(const py::list& entry, const py::object& diagnostic) {
  const py::object callback = entry[0];
  try {
    return !callback.is_none() && py::bool_(callback(diagnostic));
  } catch (py::error_already_set& error) {
    // Swallowing these would make a runaway handler unstoppable.
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_RecursionError)) throw;
    entry[1] = true;
    error.discard_as_unraisable(callback);
    return false;
  }
}

// Newest handler first, until one returns true. An error that none takes is printed.
void deliver(const py::object& context, const core::Diagnostic& diagnostic) {
  const py::object wrapped = make(PyDiagnostic{{context}, diagnostic});
  const std::vector<py::object> entries = itemsOf(contents(context).keeps);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (callHandler(*entry, wrapped)) return;
  }
  if (diagnostic.severity == MlirDiagnosticError) writeTo("stderr", describe(diagnostic) + "\n");
}

void detachHandler(const PyDiagnosticHandler& self) {
  const py::list siblings = self.siblings();
  const py::list entry = self.entry();
  for (size_t i = 0; i < siblings.size(); ++i) {
    if (entry.is(siblings[i])) siblings.attr("pop")(i);
  }
  entry[0] = py::none();
}

void bindDiagnostics(py::module_& ir) {
  mlirError = PyErr_NewExceptionWithDoc(
      "safe_mlir.ir.MLIRError", "MLIR rejected a request: see `message` and `error_diagnostics`.",
      nullptr, nullptr);
  ir.attr("MLIRError") = mlirError;
  badInputError = PyErr_NewExceptionWithDoc(
      "safe_mlir.ir._MLIRValueError", "An MLIRError that is also a ValueError.",
      py::make_tuple(mlirError, py::handle(PyExc_ValueError)).ptr(), nullptr);
  ir.attr("_MLIRValueError") = badInputError;

  py::native_enum<MlirDiagnosticSeverity>(ir, "DiagnosticSeverity", "enum.Enum")
      .value("ERROR", MlirDiagnosticError)
      .value("WARNING", MlirDiagnosticWarning)
      .value("NOTE", MlirDiagnosticNote)
      .value("REMARK", MlirDiagnosticRemark)
      .finalize();

  const auto message = +[](const PyDiagnostic& self) { return decode(self.diagnostic.message); };
  ir.attr("DiagnosticInfo") =
      declare<PyDiagnostic>(ir, "Diagnostic", "A copy of a diagnostic, which may be kept.")
          .def_property_readonly("severity",
                                 [](const PyDiagnostic& self) { return self.diagnostic.severity; })
          .def_property_readonly("location",
                                 [](const PyDiagnostic& self) {
                                   return PyLocation{{self.keeps}, self.diagnostic.location};
                                 })
          .def_property_readonly("message", message)
          .def("__str__", message)
          .def_property_readonly("notes", [](const PyDiagnostic& self) {
            py::list notes;
            for (const core::Diagnostic& note : self.diagnostic.notes) {
              notes.append(make(PyDiagnostic{{self.keeps}, note}));
            }
            return py::tuple(notes);
          });

  declare<PyDiagnosticHandler>(ir, "DiagnosticHandler", "A callback attached to a Context.")
      .def("detach", detachHandler)
      .def_property_readonly("attached",
                             [](const PyDiagnosticHandler& self) { return self.attached(); })
      .def_property_readonly(
          "had_error",
          [](const PyDiagnosticHandler& self) -> py::object { return self.entry()[1]; })
      .def("__enter__",
           [](const py::object& self) {
             unwrap<PyDiagnosticHandler>(self);
             return self;
           })
      .def("__exit__",
           [](const PyDiagnosticHandler& self, const py::args&) { detachHandler(self); });
}

MlirLocation callSite(const PyLocation& callee, py::handle frames, core::Context& context) {
  const auto callers =
      convertEach(frames, [&](py::handle frame) { return unwrap<PyLocation>(frame).in(context); });
  if (callers.empty()) throw py::value_error("a call site needs at least one caller frame");
  MlirLocation chain = callers.back();
  for (auto frame = callers.rbegin() + 1; frame != callers.rend(); ++frame) {
    chain = context.bounded(mlirLocationCallSiteGet(*frame, chain));
  }
  return context.bounded(mlirLocationCallSiteGet(callee.in(context), chain));
}

// The context that was passed, or else that of `part`.
ResolvedContext contextOr(py::handle context, const Wrapper& part) {
  return ResolvedContext(context.is_none() ? py::handle(part.keeps) : context);
}

void emitError(const PyLocation& self, const std::string& message) {
  const auto emit = [&] { mlirEmitError(self.raw, message.c_str()); };
  // Inside a pass it belongs to the MLIRError of the run.
  if (!self.context().suspendedPasses.empty()) return emit();
  diagnosed(self.context(), emit);
}

void bindLocation(py::class_<PyLocation>& location) {
  const auto noContext = "context"_a = py::none();
  location
      .def_static(
          "unknown",
          [](py::handle argument) {
            const ResolvedContext context(argument);
            return wrap(*context, mlirLocationUnknownGet(context->raw()));
          },
          noContext)
      .def_static(
          "file",
          [](const std::string& name, unsigned line, unsigned column, py::handle argument) {
            const ResolvedContext context(argument);
            return wrap(*context,
                        mlirLocationFileLineColGet(context->raw(), stringRef(name), line, column));
          },
          "filename"_a, "line"_a, "col"_a, noContext)
      .def_static(
          "name",
          [](const std::string& name, const std::optional<PyLocation>& child, py::handle argument) {
            const auto context = child ? contextOr(argument, *child) : ResolvedContext(argument);
            const MlirLocation inner = child ? child->in(*context) : MlirLocation{};
            return wrap(*context, context->bounded(
                                      mlirLocationNameGet(context->raw(), stringRef(name), inner)));
          },
          "name"_a, "childLoc"_a = py::none(), noContext)
      .def_static(
          "callsite",
          [](const PyLocation& callee, py::handle frames, py::handle argument) {
            const ResolvedContext context = contextOr(argument, callee);
            return wrap(*context, callSite(callee, frames, *context));
          },
          "callee"_a, "frames"_a, noContext)
      .def_static(
          "fused",
          [](py::handle locations, const std::optional<PyAttribute>& metadata,
             py::handle argument) {
            const ResolvedContext context(argument);
            const auto parts = convertEach(
                locations, [&](py::handle part) { return unwrap<PyLocation>(part).in(*context); });
            return wrap(*context, context->bounded(mlirLocationFusedGet(
                                      context->raw(), parts.size(), parts.data(),
                                      metadata ? metadata->in(*context) : MlirAttribute{})));
          },
          "locations"_a, "metadata"_a = py::none(), noContext)
      .def_static(
          "from_attr",
          [](const PyAttribute& attribute, py::handle argument) {
            const ResolvedContext context = contextOr(argument, attribute);
            if (!mlirAttributeIsALocation(attribute.in(*context))) {
              throw py::value_error("the attribute is not a location");
            }
            return wrap(*context, mlirLocationFromAttribute(attribute.raw));
          },
          "attribute"_a, noContext)
      .def_property_readonly(
          "context", +[](const PyLocation& self) { return self.keeps; })
      .def_property_readonly(
          "attr",
          +[](const PyLocation& self) {
            return wrap(self.context(), mlirLocationGetAttribute(self.raw));
          })
      .def("emit_error", emitError, "message"_a)
      .def(
          "__repr__", +[](const PyLocation& self) -> py::object {
            return decode(core::printed(mlirLocationPrint, self.raw));
          });
  const auto address = [](py::handle self) { return unwrap<PyLocation>(self).raw.ptr; };
  defineIdentity(location, address);
  defineScope(location, Scoped::Location);
  defineCapsule(location, MLIR_PYTHON_CAPSULE_LOCATION, address);
  defineCapsuleFactory(location, MLIR_PYTHON_CAPSULE_LOCATION, [](void* raw) {
    core::Context& context = liveContext(mlirLocationGetContext({raw}));
    return wrap(context, context.bounded(MlirLocation{raw}));
  });
}

void bindRegistry(py::module_& ir) {
  const auto registry = declare<PyDialectRegistry>(ir, "DialectRegistry",
                                                   "Dialects that an extension offers a Context.");
  defineInit(registry, [](py::handle self) { emplace<PyDialectRegistry>(self); });
  defineCapsule(registry, MLIR_PYTHON_CAPSULE_DIALECT_REGISTRY, [](py::handle self) -> const void* {
    return unwrap<PyDialectRegistry>(self).registry.get();
  });
  defineCapsuleFactory(registry, MLIR_PYTHON_CAPSULE_DIALECT_REGISTRY, refuseForeignCapsule);
}

}  // namespace

py::object wrap(core::Context& context, MlirLocation location) {
  return make(PyLocation{{wrap(context)}, location});
}

core::Context& liveContext(MlirContext raw) {
  core::Context* context = core::Context::find(raw);
  if (!context) throw py::value_error("the capsule belongs to no live Context");
  return *context;
}

py::object current(Scoped kind) { return topFrameItem(static_cast<size_t>(kind)); }

void defineScope(py::handle bound, Scoped kind) {
  py::reinterpret_borrow<py::class_<PyContext>>(bound)
      .def("__enter__",
           [type = asType(bound), kind](const py::object& self) {
             if (!PyObject_TypeCheck(self.ptr(), type)) throwExpected(type, self);
             contents(self);
             if (kind == Scoped::InsertionPoint) unwrap<PyInsertionPoint>(self).requireAlive();
             enterScope(self, kind);
             return self;
           })
      .def("__exit__",
           [](const py::object& self, const py::args&) {
             if (self.is_none() || !topFrameItem(0).is(self)) {
               throw std::runtime_error("unbalanced __exit__: this is not what was entered last");
             }
             scopeStack().attr("pop")();
           })
      .def_property_readonly_static("current", [bound, kind](py::handle) {
        py::object found = current(kind);
        if (found.is_none() && kind != Scoped::Context) {
          throw py::value_error("No current " + toString(bound.attr("__name__")));
        }
        return found;
      });
}

ResolvedContext::ResolvedContext(py::handle argument)
    : object(argument.is_none() ? current(Scoped::Context)
                                : py::reinterpret_borrow<py::object>(argument)) {
  if (object.is_none()) {
    throw std::runtime_error(
        "this requires a Context: pass one as 'context=', or use 'with Context():'");
  }
  context = unwrap<PyContext>(object).context.get();
}

PyLocation resolveLocation(py::handle location, core::Context* fallback) {
  if (!location.is_none()) return unwrap<PyLocation>(location);
  if (const py::object entered = current(Scoped::Location); !entered.is_none()) {
    const PyLocation& found = unwrap<PyLocation>(entered);
    if (!fallback || fallback == &found.context()) return found;
  }
  const ResolvedContext context(fallback ? wrap(*fallback) : py::none());
  return {{context.object}, mlirLocationUnknownGet(context->raw())};
}

void diagnosed(core::Context& context, llvm::function_ref<void()> work) {
  const py::object owner = wrap(context);
  std::optional<std::string> failure;
  py::handle kind = mlirError;
  std::vector<core::Diagnostic> diagnostics;
  {
    core::Capture capture(context.raw());
    try {
      work();
    } catch (const core::Failure& error) {
      failure = error.what();
      if (dynamic_cast<const core::BadInput*>(&error)) kind = badInputError;
    }
    diagnostics = capture.take();
  }
  const bool keepsErrors = failure && !unwrap<PyContext>(owner).emitsErrorDiagnostics;
  std::vector<core::Diagnostic> errors;
  for (core::Diagnostic& diagnostic : diagnostics) {
    if (keepsErrors && diagnostic.severity == MlirDiagnosticError) {
      errors.push_back(std::move(diagnostic));
    } else {
      deliver(owner, diagnostic);
    }
  }
  if (!failure) return;
  std::string text = *failure + (errors.empty() ? "" : ":");
  py::list wrapped;
  for (const core::Diagnostic& diagnostic : errors) {
    text += "\n" + describe(diagnostic);
    wrapped.append(make(PyDiagnostic{{owner}, diagnostic}));
  }
  const py::object error = kind(decode(text));
  error.attr("message") = decode(*failure);
  error.attr("error_diagnostics") = wrapped;
  PyErr_SetObject(kind.ptr(), error.ptr());
  throw py::error_already_set();
}

void bindContext(py::module_& ir) {
  auto context = declare<PyContext>(ir, "Context", "Owns types, attributes and dialects.");
  auto location = declare<PyLocation>(ir, "Location", "Where a piece of IR came from.");
  bindRegistry(ir);
  bindDiagnostics(ir);
  bindLocation(location);
  ir.def("_helper_usage", [] {
    const auto [starts, requests, cpuSeconds] = core::helperUsage();
    return py::make_tuple(starts, requests, cpuSeconds);
  });

  defineInit(context, [](py::handle self) {
    emplace<PyContext>(self, Wrapper{py::list()}, core::Context::create());
    unwrap<PyContext>(self).context->wrapper = self.ptr();
  });
  context.def_static("_get_live_count", core::Context::liveCount)
      .def(
          "_get_live_operation_count",
          +[](PyContext& self) { return self.context->liveOperationCount(); })
      .def(
          "_get_live_module_count",
          +[](PyContext& self) { return self.context->liveModuleCount(); })
      .def(
          "_clear_live_operations",
          +[](PyContext& self) { return self.context->clearLiveOperations(); })
      .def("_get_context_again", [](PyContext& self) { return wrap(*self.context); })
      .def_property(
          "allow_unregistered_dialects",
          +[](PyContext& self) {
            return mlirContextGetAllowUnregisteredDialects(self.context->raw());
          },
          +[](PyContext& self, bool allow) {
            mlirContextSetAllowUnregisteredDialects(self.context->raw(), allow);
          })
      .def_property(
          "emit_error_diagnostics", +[](PyContext& self) { return self.emitsErrorDiagnostics; },
          +[](PyContext& self, bool emit) { self.emitsErrorDiagnostics = emit; })
      .def(
          "enable_multithreading",
          +[](PyContext& self, bool enable) { self.context->enableThreads(enable); }, "enable"_a)
      .def(
          "is_registered_operation",
          [](PyContext& self, const std::string& name) {
            self.context->loadDialectOf(name);
            return mlirContextIsRegisteredOperation(self.context->raw(), stringRef(name));
          },
          "operation_name"_a)
      .def(
          "append_dialect_registry",
          [](PyContext& self, const PyDialectRegistry& registry) {
            self.context->isExtended = true;
            mlirContextAppendDialectRegistry(self.context->raw(), {registry.registry.get()});
          },
          "registry"_a)
      .def("_load_dialect",
           [](PyContext& self, const std::string& name) {
             return mlirContextGetOrLoadDialect(self.context->raw(), stringRef(name)).ptr !=
                    nullptr;
           })
      .def(
          "get_dialect_descriptor",
          [](PyContext& self, const std::string& name) {
            return registry("describe_dialect")(wrap(*self.context), name);
          },
          "dialect_name"_a)
      .def("load_all_available_dialects",
           [](PyContext& self) { mlirContextLoadAllAvailableDialects(self.context->raw()); })
      .def(
          "attach_diagnostic_handler",
          [](PyContext& self, const py::function& callback) {
            const py::list entry(py::make_tuple(callback, false));
            py::list(self.keeps).append(entry);
            return PyDiagnosticHandler{{py::make_tuple(wrap(*self.context), entry)}};
          },
          "callback"_a);
  for (const char* name : {"dialects", "d"}) {
    context.def_property_readonly(
        name, [](PyContext& self) { return registry("Dialects")(wrap(*self.context)); });
  }
  defineScope(context, Scoped::Context);
  defineCapsule(context, MLIR_PYTHON_CAPSULE_CONTEXT, [](py::handle self) -> const void* {
    return unwrap<PyContext>(self).context->raw().ptr;
  });
  defineCapsuleFactory(context, MLIR_PYTHON_CAPSULE_CONTEXT,
                       [](void* raw) { return wrap(liveContext({raw})); });
}

}  // namespace safe_mlir::python
