// The lines that open a report, tool by tool.
#include <algorithm>
#include <array>

#include "logs/log_line.h"

namespace dangle::log_line {
namespace {

using enum Kind;
using enum LogReader::Strength;

constexpr size_t kMaxDetail = 300;

// Where a report's detail starts, relative to its marker.
enum class From { kMarker, kAfter, kWordBefore };

struct Form {
  std::string_view marker, tool;
  Kind kind;
  LogReader::Strength strength;
  From from = From::kMarker;
};

// The first that matches counts, so a marker stands before any that its lines may also contain.
constexpr auto kForms = std::to_array<Form>({
    {"ASSERTION FAILED: ", "oracle", kAbort, kDiagnosis, From::kAfter},
    {"ERROR: AddressSanitizer: ", "AddressSanitizer", kCrash, kDiagnosis, From::kAfter},
    {"ERROR: HWAddressSanitizer: ", "HWAddressSanitizer", kCrash, kDiagnosis, From::kAfter},
    {"ERROR: UndefinedBehaviorSanitizer: ", "UndefinedBehaviorSanitizer", kCrash, kDiagnosis,
     From::kAfter},
    {"WARNING: ThreadSanitizer: ", "ThreadSanitizer", kCrash, kDiagnosis, From::kAfter},
    {"WARNING: MemorySanitizer: ", "MemorySanitizer", kUninitialized, kDiagnosis, From::kAfter},
    {"ERROR: LeakSanitizer: ", "LeakSanitizer", kLeak, kNoise, From::kAfter},
    {"Direct leak of ", "LeakSanitizer", kLeak, kSymptom},
    {"Indirect leak of ", "LeakSanitizer", kLeak, kSignal},
    {": runtime error: ", "UndefinedBehaviorSanitizer", kCrash, kDiagnosis, From::kWordBefore},
    {"ERROR: libFuzzer: timeout", "libFuzzer", kHang, kDiagnosis},
    {"ERROR: libFuzzer: out-of-memory", "libFuzzer", kLeak, kDiagnosis},
    {"ERROR: libFuzzer: ", "libFuzzer", kCrash, kSignal, From::kAfter},
    {"Invalid read of size ", "valgrind", kCrash, kSymptom},
    {"Invalid write of size ", "valgrind", kCrash, kSymptom},
    {"Invalid free() / delete", "valgrind", kCrash, kSymptom},
    // CPython's own allocator draws these from valgrind in any run.
    {"Conditional jump or move depends on uninit", "valgrind", kUninitialized, kNoise},
    {"Use of uninitialised value", "valgrind", kUninitialized, kNoise},
    {"Mismatched free() / delete", "valgrind", kCrash, kNoise},
    {" are definitely lost in loss record", "valgrind", kLeak, kNoise, From::kWordBefore},
    {"Process terminating with default action of signal", "valgrind", kCrash, kSignal},
    {"Assertion `", "assertion", kAbort, kDiagnosis},
    {"Assertion '", "assertion", kAbort, kDiagnosis},
    {"Assertion failed: ", "assertion", kAbort, kDiagnosis},
    {"UNREACHABLE executed", "LLVM", kAbort, kDiagnosis},
    {"LLVM ERROR: ", "LLVM", kAbort, kDiagnosis},
    {"free(): double free", "glibc", kDoubleFree, kSymptom},
    {"double free or corruption", "glibc", kDoubleFree, kSymptom},
    {"free(): invalid ", "glibc", kAbort, kSymptom},
    {"free(): corrupted ", "glibc", kAbort, kSymptom},
    {"malloc(): ", "glibc", kAbort, kSymptom},
    {"realloc(): invalid ", "glibc", kAbort, kSymptom},
    {"malloc_consolidate(): ", "glibc", kAbort, kSymptom},
    {"munmap_chunk(): ", "glibc", kAbort, kSymptom},
    {"corrupted size vs. prev_size", "glibc", kAbort, kSymptom},
    {"corrupted double-linked list", "glibc", kAbort, kSymptom},
    {"*** stack smashing detected", "glibc", kAbort, kSymptom},
    {"pure virtual method called", "C++ runtime", kAbort, kSymptom},
    {"terminate called ", "C++ runtime", kAbort, kSymptom},
    {"Fatal Python error: ", "faulthandler", kCrash, kSignal, From::kAfter},
    {"Windows fatal exception: ", "faulthandler", kCrash, kSignal, From::kAfter},
    {"Timeout (0:", "faulthandler", kHang, kSignal},
    {" received signal ", "gdb", kCrash, kSignal, From::kAfter},
    {"Program terminated with signal ", "gdb", kCrash, kSignal, From::kAfter},
    {"stop reason = signal ", "lldb", kCrash, kSignal, From::kAfter},
    {"stop reason = EXC_", "lldb", kCrash, kSignal, From::kAfter},
    {"stop reason = hit program assert", "lldb", kAbort, kSignal},
    {"Stack dump", "LLVM", kCrash, kSignal},
    {"Exception Code: 0x", "LLVM", kCrash, kSignal},
    {"Segmentation fault", "shell", kCrash, kNoise},
    {"Bus error", "shell", kCrash, kNoise},
    {"Aborted (core dumped)", "shell", kAbort, kNoise},
});

// Words in the detail of a crash that say more.
struct Refinement {
  std::string_view words;
  Kind kind;
};
constexpr auto kRefinements = std::to_array<Refinement>({
    {"use-after-", kUseAfterFree},
    {"double-free", kDoubleFree},
    {"ABRT", kAbort},
    {"Aborted", kAbort},
    {"refcount error", kRefcount},
    {"negative ref count", kRefcount},
    {"deallocating None", kRefcount},
});

// Addresses, threads and process ids differ from run to run.
std::string_view without_particulars(std::string_view detail) {
  for (const std::string_view tail :
       {" on address ", " on unknown address ", " on 0x", " (pid=", " (pc ", " allocated from:"}) {
    detail = detail.substr(0, detail.find(tail));
  }
  return detail;
}

std::string shortened(std::string_view detail) {
  // Cleaning again drops a character that the cut split.
  return detail.size() <= kMaxDetail ? std::string(detail)
                                     : clean(detail.substr(0, kMaxDetail)) + "...";
}

Headline read(const Form& form, std::string_view line, size_t at) {
  if (form.from == From::kAfter) at += form.marker.size();
  if (form.from == From::kWordBefore) at = line.substr(0, at).rfind(' ') + 1;
  std::string_view detail = trim(line.substr(at));
  if (form.tool.ends_with("Sanitizer")) detail = without_particulars(detail);
  if (form.tool == "LLVM") detail = detail.substr(0, detail.find(" (ensure you have "));
  Headline found{std::string(form.tool), form.kind, form.strength, shortened(detail)};
  if (form.tool == "oracle") {
    found.kind = kind_named(detail.substr(0, detail.find(':'))).value_or(kAbort);
  } else if (form.kind == kCrash) {
    const auto* const refinement = std::ranges::find_if(kRefinements, [&](const Refinement& entry) {
      return detail.find(entry.words) != std::string_view::npos;
    });
    if (refinement != kRefinements.end()) found.kind = refinement->kind;
  }
  // CPython's own fatal errors, unlike signals, start with the function that raised them.
  if (form.tool == "faulthandler" && form.kind == kCrash &&
      detail.find(": ") != std::string_view::npos) {
    found.tool = "CPython";
    found.strength = kSymptom;
    if (found.kind == kCrash) found.kind = kAbort;
  }
  return found;
}

}  // namespace

std::optional<Headline> headline(std::string_view line) {
  for (const Form& form : kForms) {
    const size_t at = line.find(form.marker);
    if (at != std::string_view::npos) return read(form, line, at);
  }
  return std::nullopt;
}

}  // namespace dangle::log_line
