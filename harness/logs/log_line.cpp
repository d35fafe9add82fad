// Cleans a log's lines, and reads stack frames from them.
#include "logs/log_line.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace dangle::log_line {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// Removes the leading characters that are in `set`, and says whether there were any.
bool skip(std::string_view& text, std::string_view set) {
  const size_t size = std::min(text.find_first_not_of(set), text.size());
  text.remove_prefix(size);
  return size > 0;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_address(std::string_view& text) {
  return take(text, "0x") && skip(text, "0123456789abcdefABCDEF");
}

// The length of the well-formed UTF-8 sequence of two bytes or more that starts `text`, or 0.
size_t sequence_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t size = 2 + static_cast<size_t>(lead >= 0xe0) + static_cast<size_t>(lead >= 0xf0);
  for (size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  return overlong || no_character ? 0 : size;
}

// Quote marks, code fences, diff signs, lit's "# |", pytest's "E", valgrind's "==12==" and
// timestamps.
bool is_decoration(std::string_view prefix) {
  return prefix.find_first_not_of(" >`~|+-#=[]:.,/0123456789ETZ") == kNone;
}

NativeFrame frame_from(std::string_view text, bool innermost) {
  text = text.substr(0, text.find(" (BuildId: "));
  text = trim(text.substr(0, text.find("```")));
  return {text.empty() ? "??" : std::string(text), innermost};
}

// "#3 0x7f in f() a.cpp:1" (sanitizers, gdb), "#3 0x7f f()" (LLVM), "#3 f() a.cpp:1" (TSan, gdb).
std::optional<NativeFrame> numbered_frame(std::string_view line) {
  size_t at = line.find('#');
  while (at != kNone && line.substr(at + 1, 1).find_first_of(kDigits) == kNone) {
    at = line.find('#', at + 1);
  }
  if (at == kNone || (at > 0 && !is_decoration(line.substr(at - 1, 1)))) return std::nullopt;
  std::string_view rest = line.substr(at + 1);
  const bool innermost = rest.starts_with("0 ");
  skip(rest, kDigits);
  if (!skip(rest, " ")) return std::nullopt;
  if (take_address(rest)) {
    skip(rest, " ");
    take(rest, "in ");
  } else if (!is_decoration(line.substr(0, at)) ||
             (rest.find(" (") == kNone && !rest.starts_with("<signal"))) {
    return std::nullopt;  // "#12 is related", or libFuzzer's "#12 NEW cov: 3".
  }
  return frame_from(rest, innermost);
}

// "  * frame #0: 0x7f libdemo.so`f(int) + 4", or with "at a.cpp:1:5" in place of the offset.
std::optional<NativeFrame> lldb_frame(std::string_view line) {
  constexpr std::string_view kOpen = "frame #";
  const size_t at = line.find(kOpen);
  if (at == kNone) return std::nullopt;
  std::string_view rest = line.substr(at + kOpen.size());
  const bool innermost = rest.starts_with("0:");
  if (!skip(rest, kDigits) || !take(rest, ": ") || !take_address(rest)) return std::nullopt;
  rest = trim(rest.substr(0, rest.find("```")));
  const std::string_view module = rest.substr(0, rest.find('`'));
  rest.remove_prefix(std::min(module.size() + 1, rest.size()));
  rest = rest.substr(0, std::min(rest.rfind(" + "), rest.rfind(" [opt]")));
  if (rest.starts_with("___lldb_unnamed_symbol")) rest = {};
  if (module.empty()) return frame_from(rest, innermost);
  return frame_from(std::string(rest) + " (" + std::string(module) + ")", innermost);
}

// "==12==    at 0x4C: f() (a.cpp:1)"
std::optional<NativeFrame> valgrind_frame(std::string_view line) {
  const size_t at = line.find("== ");
  if (at == kNone) return std::nullopt;
  std::string_view rest = trim(line.substr(at + 2));
  const bool innermost = take(rest, "at ");
  if (!innermost && !take(rest, "by ")) return std::nullopt;
  if (!take_address(rest) || !take(rest, ": ")) return std::nullopt;
  return frame_from(rest, innermost);
}

// "3  libMLIR.so 0x00007f f() + 56": LLVM without a symbolizer, and macOS.
std::optional<NativeFrame> column_frame(std::string_view line) {
  const size_t at = line.find(" 0x0000");
  if (at == kNone) return std::nullopt;
  const std::string_view before = trim(line.substr(0, at));
  const size_t gap = before.rfind(' ');
  if (gap == kNone) return std::nullopt;
  const std::string_view prefix = trim(before.substr(0, gap));
  const std::string_view number = prefix.substr(prefix.rfind(' ') + 1);
  if (number.empty() || number.find_first_not_of(kDigits) != kNone || !is_decoration(prefix)) {
    return std::nullopt;
  }
  std::string_view rest = line.substr(at + 1);
  take_address(rest);
  const std::string text = std::string(rest.substr(0, rest.rfind(" + "))) + " (" +
                           std::string(before.substr(gap + 1)) + ")";
  return frame_from(text, number == "0");
}

}  // namespace

std::string_view trim(std::string_view text) {
  skip(text, " ");
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string clean(std::string_view line) {
  std::string out;
  out.reserve(line.size());
  while (!line.empty()) {
    const auto odd = std::ranges::find_if(line, [](char c) {
      return static_cast<uint8_t>(c) < ' ' || static_cast<uint8_t>(c) > '~';
    });
    const size_t plain = odd - line.begin();
    out += line.substr(0, plain);
    line.remove_prefix(plain);
    if (line.empty()) break;
    if (take(line, "\x1b[")) {
      skip(line, "0123456789;:?");
      line.remove_prefix(std::min<size_t>(line.size(), 1));
    } else if (take(line, "\t") || take(line, "\u00a0") || take(line, "\u202f")) {
      out += ' ';
    } else if (!take(line, "\ufeff")) {
      const size_t size = sequence_length(line);
      const bool control = size == 2 && line[0] == '\xc2' && static_cast<uint8_t>(line[1]) < 0xa0;
      if (!control) out += line.substr(0, size);
      line.remove_prefix(std::max<size_t>(size, 1));
    }
  }
  return out;
}

std::optional<NativeFrame> native_frame(std::string_view line) {
  for (const auto form : {lldb_frame, numbered_frame, valgrind_frame, column_frame}) {
    if (auto frame = form(line)) return frame;
  }
  return std::nullopt;
}

std::optional<PythonFrame> python_frame(std::string_view line) {
  constexpr std::string_view kOpen = "File \"";
  const size_t at = line.find(kOpen);
  if (at == kNone) return std::nullopt;
  std::string_view rest = line.substr(at + kOpen.size());
  PythonFrame frame;
  frame.file = rest.substr(0, rest.find('"'));
  rest.remove_prefix(frame.file.size());
  if (!take(rest, "\", line ")) return std::nullopt;
  const char* const first = rest.data();
  std::from_chars(first, first + rest.size(), frame.line);
  skip(rest, "0123456789?, ");
  if (take(rest, "in ")) frame.function = trim(rest);
  return frame;
}

}  // namespace dangle::log_line
