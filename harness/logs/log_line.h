// The parts of one line of a crash log.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "logs/log.h"

namespace dangle::log_line {

std::string_view trim(std::string_view text);

// Valid UTF-8 without terminal escapes or control characters, and with plain spaces.
std::string clean(std::string_view line);

struct NativeFrame {
  std::string text;  // "function file:line", "function (module+0x1f)" or "(module+0x1f)".
  bool innermost = false;
};

// A frame as sanitizers, LLVM, gdb, lldb or valgrind print it.
std::optional<NativeFrame> native_frame(std::string_view line);

// A frame as faulthandler or gdb's py-bt prints it.
std::optional<PythonFrame> python_frame(std::string_view line);

struct Headline {
  std::string tool;
  Kind kind = Kind::kCrash;
  LogReader::Strength strength = LogReader::Strength::kDiagnosis;
  std::string detail;
};

// The report that this line opens, if it opens one.
std::optional<Headline> headline(std::string_view line);

}  // namespace dangle::log_line
