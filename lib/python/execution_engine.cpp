// The native half of safe_mlir.execution_engine. It keeps the GIL, which is the engine's only lock;
// compiled functions are called through ctypes, which releases it.
#include "jit/engine.h"
#include "python/ir.h"

namespace safe_mlir::python {
namespace {

// `keeps` is the list of callbacks.
struct PyCode : Wrapper {
  // The same list, if the module has global destructors, which may call back. The collector cannot
  // see this reference, so it never takes the callbacks apart before the engine is gone.
  py::object pinned;
  std::unique_ptr<jit::Engine> engine;

  const jit::Symbols& symbols() const { return engine->compiler().symbols(); }
};

PyCode compile(py::handle module, int optLevel, const std::vector<std::string>& libraries) {
  const NodeRef op = operationOf(module);
  PyCode code{{py::list()}};
  diagnosed(op->context(),
            [&] { code.engine = std::make_unique<jit::Engine>(*op, optLevel, libraries); });
  if (code.symbols().hasDestructors) code.pinned = code.keeps;
  return code;
}

// Signatures cross as plain tuples, whose fields _signatures.py names.
template <class Item>
py::list describeEach(const std::vector<Item>& items);

py::object describe(const jit::Slot& slot) {
  return py::make_tuple(decode(slot.type), slot.size, slot.alignment, slot.pointeeSize);
}

py::object describe(const jit::Signature& signature) {
  return py::make_tuple(describeEach(signature.parameters),
                        signature.result ? describe(*signature.result) : py::none(),
                        signature.variadic);
}

py::object describe(const jit::Symbols::Import& import) {
  return import.signature ? describe(*import.signature) : py::none();
}

py::object describe(const jit::SourceType& type) {
  constexpr std::array kKinds{"scalar", "memref", "unranked"};
  return py::make_tuple(kKinds[static_cast<size_t>(type.kind)], decode(type.text),
                        decode(type.element), type.shape, type.contiguous, type.strides,
                        type.offset);
}

py::object describe(const jit::SourceSignature& signature) {
  return py::make_tuple(describeEach(signature.inputs), describeEach(signature.results));
}

template <class Item>
py::list describeEach(const std::vector<Item>& items) {
  py::list described;
  for (const Item& item : items) described.append(describe(item));
  return described;
}

template <class Item>
py::object describeEntry(const std::map<std::string, Item>& table, const std::string& name) {
  const auto found = table.find(name);
  return found == table.end() ? py::none() : describe(found->second);
}

void bindExecutionEngine(py::module_& scope) {
  using Self = const PyCode&;
  using Name = const std::string&;
  auto code = declare<PyCode>(scope, "Code", "Machine code, and the callbacks that it may call.");
  code.def("link", [](Self self) { self.engine->link(); })
      .def(
          "address",
          [](Self self, Name name) { return reinterpret_cast<uintptr_t>(self.engine->find(name)); })
      .def("define",
           [](Self self, Name name, uintptr_t address, py::handle callback) {
             self.engine->define(name, reinterpret_cast<void*>(address));
             py::list(self.keeps).append(callback);
           })
      .def("signature",
           [](Self self, Name name) { return describeEntry(self.symbols().functions, name); })
      .def("import_signature",
           [](Self self, Name name) { return describeEntry(self.symbols().imports, name); })
      .def(
          "source_signature",
          [](Self self, Name name) { return describeEntry(self.engine->sourceSignatures(), name); })
      .def("opt_level", [](Self self) { return self.engine->compiler().optLevel(); })
      .def("buffer_counts",
           [](Self self) {
             const auto [allocated, freed, returned, invalid] = self.engine->heap().counts();
             return py::make_tuple(allocated, freed, returned, invalid);
           })
      .def("reclaim", [](Self self, intptr_t address, uint64_t older) {
        self.engine->heap().reclaim(reinterpret_cast<void*>(address), older);
      });
  defineCapsule(code, MLIR_PYTHON_CAPSULE_EXECUTION_ENGINE, [](py::handle self) -> const void* {
    return unwrap<PyCode>(self).engine->compiler().handle().ptr;
  });
  defineCapsuleFactory(code, MLIR_PYTHON_CAPSULE_EXECUTION_ENGINE, refuseForeignCapsule);

  scope.def("compile", compile);
  scope.attr("call_stoppably_address") = reinterpret_cast<uintptr_t>(&jit::callStoppably);
  scope.def("stop_after_callback", jit::stopAfterCallback);
  scope.def("runner_libraries", jit::runnerLibraries);
}

const Submodule kExecutionEngine("execution_engine", bindExecutionEngine);

}  // namespace
}  // namespace safe_mlir::python
