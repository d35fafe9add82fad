// Switches detectors on in a Python process, and reads what they saw.
#pragma once

#include <optional>
#include <string>

#include "support/process.h"
#include "triage/failure.h"
#include "worker/target.h"

namespace dangle {

enum class Memory {
  kPlain,  // As the user runs it.
  kGuard,  // ASan in an instrumented build; otherwise the fence, with pattern fill.
  kReuse,  // Freed addresses come back at once.
};
enum class Collect { kOff, kOften, kAlways };

struct Detectors {
  Memory memory = Memory::kGuard;
  Collect collect = Collect::kOff;
};

// Such as "fence", "asan", "reuse", "plain" or "fence, gc always".
std::string name_of(const Detectors& detectors, const Target& target);

// Adds what a worker needs. The fence is loaded but idle until dangle_fence_begin. Reports of the
// process and its forks go into the folder `reports`.
void arm_worker(Environment& environment, const Target& target, Memory memory,
                const fs::path& reports);

// The failure of a process that ended with wait status `status` and wrote `log` to standard
// error, if it had one. Removes the reports that it reads. Without `symbolize` it is quick, and
// frames are left as module and offset.
std::optional<Failure> collect_failure(const fs::path& reports, int status, std::string_view log,
                                       bool symbolize);

}  // namespace dangle
