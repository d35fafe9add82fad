// Keeps a sample of the programs that passed, as the Python that the worker ran.
#pragma once

#include "program/random.h"
#include "support/files.h"
#include "worker/channel.h"

namespace dangle {

class ProgramSample {
 public:
  ProgramSample(const Catalogue& catalogue, fs::path folder,
                size_t job);  // An empty path keeps none.

  void offer(const Program& written, const Trace& trace);

 private:
  const Catalogue& catalogue_;
  fs::path folder_;
  size_t job_, kept_ = 0;
  Random random_{1};
};

}  // namespace dangle
