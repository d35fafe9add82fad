// Switches detectors on in a Python process, and reads what they saw.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/failure.h"
#include "support/process.h"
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

// After arming: the fence notes no native frames for allocations and frees, which is faster.
void spare_stacks(Environment& environment);

// What the Python hook does in each interpreter that it finds itself in.
struct Hook {
  Detectors detectors;
  bool fence_everything = false;  // Otherwise what the packages allocate; see fence/choice.h.
  bool symbolize = true;
};

// Adds what an unchanged Python program needs, and its subprocesses. It checks the extension
// modules of target.package, or all if that is empty.
void arm_program(Environment& environment, const Target& target, const Hook& hook,
                 const fs::path& reports);

// The failure of a process that ended with wait status `status` and wrote `log` to standard
// error, if it had one. Removes the reports that it reads. Without `symbolize` it is quick, and
// frames are left as module and offset.
std::optional<Failure> collect_failure(const fs::path& reports, int status, std::string_view log,
                                       bool symbolize);

// The failure of each process that has left a report, oldest first. Removes what it reads.
std::vector<Failure> take_reports(const fs::path& reports, bool symbolize);

// The same while processes still run: a sanitizer's log that is being written is left alone.
std::vector<Failure> take_finished_reports(const fs::path& reports);

// Why the checks were weaker than they should be, in any process so far; usually nothing.
std::vector<std::string> degradations(const fs::path& reports);

// An extension module that a process imported, and that the hook adopted.
struct CheckedModule {
  std::string name, python, python_version, file;
  bool has_asan = false;

  std::string package() const;  // The public package that it is part of.
};
std::vector<CheckedModule> checked_modules(const fs::path& reports);  // By name.

// Whether the detector stopped a planted fault in every Python process, of which there was one.
bool was_armed(const fs::path& reports);

// Of the blocks that might have outlived their call, in the process that was thinned most.
double least_share_fenced(const fs::path& reports);

// A file that the Python hook left among the reports; empty if it did not.
std::string read_note(const fs::path& reports, const std::string& name);

// For Site::source: the line of that number, counted from 1, without the space around it.
std::string line_of(std::string_view text, int number);

}  // namespace dangle
