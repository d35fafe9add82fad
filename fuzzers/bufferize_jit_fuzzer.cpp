// Generates a function on tensors, and checks bufferization and the JIT against an evaluator.
// The input is five bytes of settings, then the program (bufferize_jit/generate.cpp).
#include <cstddef>
#include <cstdint>

#include "bufferize_jit/oracles.h"
#include "bufferize_jit/program.h"
#include "defaults.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  skip_leak_scans(argc, argv);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace bufferize_jit;
  constexpr size_t kSettings = 5;
  if (size < kSettings) return -1;
  const uint8_t argument = data[0];
  const uint8_t rotation = data[1];
  const uint32_t seed = data[2] | (data[3] << 8);
  const bool copyBeforeWrite = data[4] == 'w';

  const Program program = generate({data + kSettings, size - kSettings});
  const std::string text = print(program);
  const std::vector arguments{sample(kArguments[0], argument), sample(kArguments[1], 1000),
                              sample(kArguments[2], 2000)};
  const std::vector<Data> expected = evaluate(program, arguments);

  // Every program meets every level, every kind of deallocation, and MLIR's own order of analysis
  // (seed 0) as well as three random ones. The input decides how these are paired.
  for (int level = 0; level <= 3; ++level) {
    const uint32_t turn = (level + rotation) % 4;
    const Configuration configuration{
        .optLevel = level,
        .analysisSeed = turn == 0 ? 0 : (seed * 4) + turn,
        .deallocation = static_cast<Deallocation>((level + (rotation / 4)) % 3),
        .copyBeforeWrite = copyBeforeWrite && turn == 0};
    judge(run(text, arguments, configuration), expected, configuration, text);
  }
  return 0;
}
