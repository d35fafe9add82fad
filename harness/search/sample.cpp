#include "search/sample.h"

#include "program/teardown.h"

#include <fmt/core.h>

namespace dangle {
namespace {

constexpr size_t kOneIn = 32, kMostKept = 10000;

}  // namespace

ProgramSample::ProgramSample(const Catalogue& catalogue, fs::path folder, size_t job)
    : catalogue_(catalogue), folder_(std::move(folder)), job_(job) {
  if (folder_.empty()) return;
  make_folders(folder_);
  write_file(folder_ / "setup.py", print_script(catalogue_, {}));
}

void ProgramSample::offer(const Program& written, const Trace& trace) {
  if (folder_.empty() || kept_ == kMostKept || !random_.one_in(kOneIn)) return;
  const Program program = with_teardown(catalogue_, written);
  write_file(folder_ / fmt::format("program-{}-{:05}.py", job_, kept_++),
             print_script(catalogue_, program,
                          {.outcomes = std::span(trace.outcomes).first(program.size()),
                           .with_setup = false,
                           .fast = true}));
}

}  // namespace dangle
