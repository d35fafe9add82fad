// Takes a program through safe_mlir's bufferization and JIT, and holds the outcome to the oracles.
#include "oracles.h"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "bufferization/bufferization.h"
#include "core/build.h"
#include "jit/engine.h"

namespace bufferize_jit {
namespace {

namespace bufferization = safe_mlir::bufferization;
namespace core = safe_mlir::core;

struct Matrix {
  uint32_t* allocated;
  uint32_t* aligned;
  int64_t offset;
  std::array<int64_t, 2> sizes;
  std::array<int64_t, 2> strides;
};

struct Results {
  std::array<Matrix, 2> matrices;
  uint32_t scalar;
};

Matrix view(Data& data) {
  const auto [rows, columns] = data.shape;
  return {data.elements.data(), data.elements.data(), 0, {rows, columns}, {columns, 1}};
}

Data copy(const Matrix& matrix) {
  Data data{{static_cast<int>(matrix.sizes[0]), static_cast<int>(matrix.sizes[1])}, {}};
  for (int row = 0; row < data.shape.rows; ++row) {
    for (int column = 0; column < data.shape.columns; ++column) {
      data.elements.push_back(
          matrix.aligned[matrix.offset + (row * matrix.strides[0]) + (column * matrix.strides[1])]);
    }
  }
  return data;
}

std::unique_ptr<safe_mlir::jit::Engine> compile(core::Context& context, const std::string& text,
                                                const Configuration& configuration) {
  const core::NodeRef module = core::parseModule(context, text);
  bufferization::bufferize(module,
                           {.createDeallocs = configuration.deallocation == Deallocation::kOn,
                            .analysisFuzzerSeed = configuration.analysisSeed,
                            .copyBeforeWrite = configuration.copyBeforeWrite});
  if (configuration.deallocation == Deallocation::kLater) {
    bufferization::insertDeallocations(module);
  }
  bufferization::lowerToLlvm(module);
  return std::make_unique<safe_mlir::jit::Engine>(*module, configuration.optLevel);
}

// UBSan looks for a type hash before the function's first byte, which JIT code does not have.
__attribute__((no_sanitize("function"))) Outcome call(safe_mlir::jit::Engine& engine,
                                                      std::vector<Data> arguments) {
  Results results{};
  std::array matrices{view(arguments[1]), view(arguments[2])};
  std::array<void*, 3> pointers{&results, &matrices[0], &matrices[1]};
  std::array<void*, 4> packed{static_cast<void*>(&pointers[0]), arguments[0].elements.data(),
                              static_cast<void*>(&pointers[1]), static_cast<void*>(&pointers[2])};
  engine.find("_mlir_ciface_main")(packed.data());

  Outcome outcome;
  outcome.results = {copy(results.matrices[0]), copy(results.matrices[1]), {{}, {results.scalar}}};
  for (const Matrix& matrix : results.matrices) engine.heap().reclaim(matrix.allocated, 0);
  outcome.buffers = engine.heap().counts();
  return outcome;
}

// Crash triage groups by the top frames, so each oracle aborts from a function of its own.
#define ORACLE(name, signature)                              \
  [[noreturn]] __attribute__((noinline)) void name() {       \
    std::fputs("ASSERTION FAILED: " signature "\n", stderr); \
    std::abort();                                            \
  }
ORACLE(valid_program_refused, "valid program refused")
ORACLE(wrong_result, "result differs from the evaluator")
ORACLE(invalid_free, "freed a buffer that was not live")
ORACLE(buffer_leaked, "fewer frees than allocations")
ORACLE(freed_with_deallocation_off, "freed a buffer with deallocation off")
#undef ORACLE

}  // namespace

Outcome run(const std::string& text, const std::vector<Data>& arguments,
            const Configuration& configuration) {
  try {
    // The module and its context are gone before the code runs.
    const auto engine = compile(*core::Context::create(), text, configuration);
    return call(*engine, arguments);
  } catch (const std::invalid_argument& error) {
    // The one documented refusal of a valid program. It must then work without the option.
    if (!configuration.copyBeforeWrite || text.find("func.call") == std::string::npos) {
      return {.refusal = error.what()};
    }
    Configuration analysed = configuration;
    analysed.copyBeforeWrite = false;
    return run(text, arguments, analysed);
  } catch (const std::runtime_error& error) {
    return {.refusal = error.what()};
  }
}

void judge(const Outcome& outcome, const std::vector<Data>& expected,
           const Configuration& configuration, const std::string& text) {
  const auto& buffers = outcome.buffers;
  const bool frees = configuration.deallocation != Deallocation::kOff;
  const std::array<std::pair<bool, void (*)()>, 5> verdicts{{
      {!outcome.refusal.empty(), valid_program_refused},
      {buffers.invalidFrees != 0, invalid_free},
      {outcome.results != expected, wrong_result},
      {frees && buffers.allocated != buffers.freed + buffers.returned, buffer_leaked},
      {!frees && buffers.freed != 0, freed_with_deallocation_off},
  }};
  for (const auto& [failed, report] : verdicts) {
    if (!failed) continue;
    std::fprintf(stderr, "%s\nopt_level=%d seed=%u deallocation=%s copy_before_write=%d\n%s\n",
                 text.c_str(), configuration.optLevel, configuration.analysisSeed,
                 std::array{"on", "later", "off"}[static_cast<int>(configuration.deallocation)],
                 configuration.copyBeforeWrite, outcome.refusal.c_str());
    report();
  }
}

}  // namespace bufferize_jit
