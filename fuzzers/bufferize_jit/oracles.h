// Compiles and runs a printed program, and judges what came of it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jit/runtime.h"
#include "program.h"

namespace bufferize_jit {

enum class Deallocation { kOn, kLater, kOff };

struct Configuration {
  int optLevel = 2;
  uint32_t analysisSeed = 0;
  Deallocation deallocation = Deallocation::kOn;
  bool copyBeforeWrite = false;
};

struct Outcome {
  std::string refusal;  // The error, if the program did not get as far as running.
  std::vector<Data> results;
  safe_mlir::jit::BufferCounts buffers;
};

Outcome run(const std::string& text, const std::vector<Data>& arguments,
            const Configuration& configuration);

// Returns if all is as it should be. Otherwise prints the program and `ASSERTION FAILED:`, and
// aborts.
void judge(const Outcome& outcome, const std::vector<Data>& expected,
           const Configuration& configuration, const std::string& text);

}  // namespace bufferize_jit
