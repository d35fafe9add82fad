// Live progress on standard error.
#pragma once

#include <string>
#include <string_view>

#include "support/terminal.h"

namespace dangle {

// On a terminal it is one line, rewritten; in a log it is a line now and then.
class StatusLine {
 public:
  StatusLine();
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void update(std::string_view text);
  void announce(Style style, std::string_view label, std::string_view text);  // A line that stays.

 private:
  void clear();

  bool is_terminal_;
  Palette paint_;
  double began_, last_;
};

std::string clock_text(double seconds);  // "0:42" or "26:03:09".

}  // namespace dangle
