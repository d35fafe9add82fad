#include "support/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>

namespace dangle {
namespace {

struct Character {
  uint32_t code = 0;
  size_t bytes = 0;  // 0 if the text does not start with UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4) return {};
  const size_t bytes = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < bytes) return {};
  uint32_t code = lead & (0x7fU >> bytes);
  for (const unsigned char next : text.substr(1, bytes - 1)) {
    if (next >> 6 != 2) return {};
    code = code << 6 | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, bytes};
}

bool is_control(uint32_t code) {
  if (code < 0x7f) return code < 0x20 && code != '\n' && code != '\t';
  return code <= 0x9f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
         code == 0xfffe || code == 0xffff;
}

std::string spell_out(std::string_view text, bool controls) {
  std::string result;
  result.reserve(text.size());
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    if (text[at] >= ' ' && text[at] <= '~') {
      ++at;
      continue;
    }
    const auto [code, bytes] = first_character(text.substr(at));
    if (bytes && !(controls && is_control(code))) {
      at += bytes;
      continue;
    }
    result += text.substr(copied, at - copied);
    if (bytes > 1)
      result += fmt::format("\\u{:04x}", code);
    else if (!text.substr(at).starts_with("\r\n"))
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at]));
    copied = at += bytes ? bytes : 1;
  }
  return result += text.substr(copied);
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

std::string valid_utf8(std::string_view text) { return spell_out(text, false); }

std::string harmless(std::string_view text) { return spell_out(text, true); }

std::string one_line(std::string_view text, size_t max_characters) {
  constexpr std::string_view kEllipsis = "...";
  std::string line = harmless(text);
  size_t characters = 0, cut = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\n' || line[at] == '\t') line[at] = ' ';
    if ((line[at] & 0xc0) == 0x80) continue;
    if (characters + kEllipsis.size() == max_characters) cut = at;
    if (++characters > max_characters) return line.substr(0, cut).append(kEllipsis);
  }
  return line;
}

std::string_view tail_of(std::string_view log, size_t bytes) {
  return log.substr(log.size() - std::min(log.size(), bytes));
}

Palette::Palette(int descriptor)
    : colour_(isatty(descriptor) && variable("NO_COLOR").empty() && variable("TERM") != "dumb") {}

std::string Palette::operator()(Style style, std::string_view text) const {
  if (!colour_) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", static_cast<int>(style), text);
}

}  // namespace dangle
