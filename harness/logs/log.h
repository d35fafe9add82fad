// Reads the crash logs of sanitizers, debuggers and assertion handlers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/failure.h"

namespace dangle {

struct PythonFrame {
  std::string file;
  int line = 0;
  std::string function;
  std::string source;  // Only gdb's py-bt prints it.
};

struct CrashLog {
  std::string tool;  // Who reported the failure: "AddressSanitizer", "valgrind", "gdb" and so on.
  Failure failure;
  std::vector<PythonFrame> python;  // The failing thread's, innermost first.
};

// Takes a log of any size in pieces, in linear time and bounded memory. Colour codes, and whatever
// CI systems and test runners put before each line, make no difference.
class LogReader {
 public:
  static constexpr size_t kMaxLine = 8192;  // The rest of a longer line is skipped,
  static constexpr size_t kMaxFrames = 64;  // and so is the outer part of a deeper stack.

  // How much a report says about the cause. A log's result is the first of its strongest reports.
  enum class Strength { kNoise, kSignal, kSymptom, kDiagnosis };

  void feed(std::string_view bytes);
  std::optional<CrashLog> finish();

 private:
  struct Report {
    CrashLog log;
    Strength strength = Strength::kNoise;
    std::optional<Site> Sites::* stack = nullptr;  // Where the next frames go, if anywhere.
    bool stack_started = false;
    bool in_signal_handler = false;  // The last named frame was a signal handler's.
  };

  void read_line(std::string_view line);
  bool read_native_frame(std::string_view line);
  void add_frame(Site& site, std::string text);
  bool read_python_frame(std::string_view line);
  bool read_headline(std::string_view line);
  void read_report_line(std::string_view line);
  void close_report();

  std::string partial_line_;
  std::optional<Report> best_, current_;
  std::vector<PythonFrame> python_;
  bool in_python_stack_ = false, python_is_failing_thread_ = false, python_source_follows_ = false;
};

// The first failure that the log reports, if it reports one. A bare signal gives way to a later
// report that explains it. For `ASSERTION FAILED: signature` the detail is the signature, and the
// kind is abort unless the signature starts with another kind's name and a colon.
std::optional<Failure> parse_log(std::string_view text);

}  // namespace dangle
