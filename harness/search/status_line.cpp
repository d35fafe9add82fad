#include "search/status_line.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "support/usage.h"

namespace dangle {

StatusLine::StatusLine()
    : is_terminal_(isatty(STDERR_FILENO)), paint_(STDERR_FILENO), began_(now()), last_(began_) {}

void StatusLine::clear() {
  if (is_terminal_) std::fputs("\r\x1b[K", stderr);
}

void StatusLine::update(std::string_view text) {
  const double interval = is_terminal_ ? 0.25 : std::clamp((now() - began_) / 10, 5.0, 600.0);
  if (now() - last_ < interval) return;
  last_ = now();
  winsize window{};
  if (is_terminal_ && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
    text = text.substr(0, window.ws_col - 1);
  clear();
  std::fputs((std::string(text) + (is_terminal_ ? "" : "\n")).c_str(), stderr);
}

void StatusLine::announce(Style style, std::string_view label, std::string_view text) {
  clear();
  std::fputs(fmt::format("{} {}\n", paint_(style, label), one_line(text)).c_str(), stderr);
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<uint64_t>(std::max(0.0, seconds + 0.5));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace dangle
