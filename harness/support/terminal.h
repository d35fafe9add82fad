// Text that is safe to show, and colour where it is wanted.
#pragma once

#include <string>
#include <string_view>

namespace dangle {

// Bytes that are not UTF-8 become \xNN.
std::string valid_utf8(std::string_view text);

// Valid UTF-8 in which control characters and direction overrides are spelled out, so that it can
// neither steer a terminal nor break XML. Tabs and line ends stay; CRLF becomes LF.
std::string harmless(std::string_view text);

// Harmless, on one line, and cut with "..." to at most `max_characters`.
std::string one_line(std::string_view text, size_t max_characters = 400);

// The end of a log, where the reason for a failure usually stands.
std::string_view tail_of(std::string_view log, size_t bytes);

enum class Style { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

class Palette {
 public:
  Palette() = default;  // No colour.
  // Colour if the descriptor is a terminal, unless NO_COLOR is set or TERM is dumb.
  explicit Palette(int descriptor);

  std::string operator()(Style style, std::string_view text) const;

 private:
  bool colour_ = false;
};

}  // namespace dangle
