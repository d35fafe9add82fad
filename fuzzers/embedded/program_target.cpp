#include "embedded/program_target.h"

#include <Python.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "defaults.h"
#include "ownership/advisor.h"
#include "program/mutate.h"
#include "program/teardown.h"
#include "program/text.h"
#include "search/budget.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "worker/binding.h"
#include "worker/catalogue_json.h"
#include "worker/executor/executor.h"
#include "worker/run_result.h"

namespace dangle {
namespace {

[[gnu::section("__libfuzzer_extra_counters"),
  gnu::used]] alignas(64) std::array<uint8_t, sizeof(Coverage::lifetime)> extra_counters;

Reference checked(PyObject* result) {
  if (result) return Reference(result);
  PyErr_Print();
  throw Error("cannot load safe_mlir and its actions");
}

// A build tree has python/ beside fuzzers/; a bundle for ClusterFuzz has it, and Python's own
// library, beside the executable.
fs::path start_python(const fs::path& here) {
  PyPreConfig early;
  PyPreConfig_InitIsolatedConfig(&early);
  early.allocator = PYMEM_ALLOCATOR_MALLOC;
  early.utf8_mode = 1;
  Py_PreInitialize(&early);
  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.write_bytecode = 0;
  config.use_hash_seed = 1;
  const bool is_bundle = fs::exists(here / "python-home");
  if (is_bundle)
    PyConfig_SetBytesString(&config, &config.home, (here / "python-home").c_str());
  else
    PyConfig_SetBytesString(&config, &config.executable, DANGLE_BUILD_PYTHON);
  const PyStatus status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status))
    throw Error(std::string("cannot start Python: ") + status.err_msg);
  fs::path site = (is_bundle ? here : here.parent_path()) / "python";
  PyList_Insert(PySys_GetObject("path"), 0, checked(PyUnicode_DecodeFSDefault(site.c_str())).get());
  return site;
}

class EmbeddedTarget {
 public:
  explicit EmbeddedTarget(const fs::path& here) {
    const fs::path site = start_python(here), profiles = site / "dangle" / "profiles";
    const std::string package = "safe_mlir";
    const std::string definitions = probe_request(
        profiles,
        {.package = package, .profiles = profiles_for(profiles, package, {site / package})}, {},
        {});
    const Reference probe = checked(PyImport_ImportModule("dangle.inside.probe"));
    const Reference server = checked(PyImport_ImportModule("dangle.inside.server"));
    const Reference resolved =
        checked(PyObject_CallMethod(probe.get(), "resolve", "s", definitions.c_str()));
    Catalogue catalogue = decode_catalogue(PyUnicode_AsUTF8(resolved.get()));
    for (Action& action : catalogue.actions)
      if (action.role == Role::kExit) action.missing = "a process of its own";
    executor_ = std::make_unique<Executor>(
        std::move(catalogue),
        checked(PyObject_CallMethod(server.get(), "prepare", "O", resolved.get())), *channel_);
    advisor_ = std::make_unique<ModelAdvisor>(executor_->catalogue(), true,
                                              [](uint64_t) { return false; });
    mutator_ = std::make_unique<Mutator>(executor_->catalogue(), *advisor_, target_focus());
    checked(PyObject_CallMethod(server.get(), "settle", nullptr));
  }

  void run(std::string_view text) {
    const Catalogue& catalogue = executor_->catalogue();
    const Program written = salvage_program(catalogue, text);
    const Program program = with_teardown(catalogue, written);
    // By content, so that an artifact fails again when it is replayed.
    channel_->options = {.measure = hash_cause(text) % 32 == 0,
                         .counted = static_cast<uint32_t>(written.size())};
    channel_->program.size = program.size();
    std::ranges::copy(program, channel_->program.items.begin());
    const double began = now();
    executor_->run();
    if (is_slow(catalogue, written)) slow_programs_.spend(now() - began);
    extra_counters = std::exchange(channel_->coverage.lifetime, {});
    if (const RunResult result = read_result(channel_->trace, program.size(), {}); result.failure)
      oracle_failed(result);
  }

  size_t mutate(std::string_view text, std::string_view other, std::span<uint8_t> out,
                unsigned seed) {
    advisor_->allows_slow = !slow_programs_.is_spent();
    return mutator_->mutate_text(text, other, out, seed);
  }

 private:
  // ClusterFuzz groups failures by this line and by the frames that abort.
  [[noreturn, gnu::noinline]] void oracle_failed(const RunResult& result) const {
    dprintf(log_.get(), "ASSERTION FAILED: %s: %s\n",
            std::string(name_of(result.failure->kind)).c_str(),
            result.suspects.front().text.c_str());
    std::abort();
  }

  // Standard error as it is before close_fd_mask discards it. The mask has to stay: ClusterFuzz
  // reads no crash from a log that holds a Python traceback.
  Descriptor log_{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
  std::unique_ptr<Channel> channel_ = std::make_unique<Channel>();
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<ModelAdvisor> advisor_;
  std::unique_ptr<Mutator> mutator_;
  Budget slow_programs_{0.2};
};

// Never destroyed, like the interpreter that it holds objects of.
EmbeddedTarget* target = nullptr;

}  // namespace
}  // namespace dangle

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  skip_leak_scans(argc, argv);
  try {
    dangle::target =
        new dangle::EmbeddedTarget(std::filesystem::read_symlink("/proc/self/exe").parent_path());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  dangle::target->run(dangle::as_text(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return dangle::target->mutate(dangle::as_text(data, size), {}, {data, max_size}, seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  return dangle::target->mutate(dangle::as_text(first, first_size),
                                dangle::as_text(second, second_size), {out, max_size}, seed);
}
