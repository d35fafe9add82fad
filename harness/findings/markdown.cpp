#include "findings/markdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/terminal.h"

namespace dangle::markdown {
namespace {

std::string backticks_around(std::string_view content, size_t at_least) {
  size_t run = 0;
  for (const char c : content) {
    run = c == '`' ? run + 1 : 0;
    at_least = std::max(at_least, run + 1);
  }
  std::string fence(at_least, '`');
  return fence;
}

}  // namespace

std::string text(std::string_view plain) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|&~#$";
  std::string escaped;
  for (const char c : one_line(plain)) {
    if (kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string code(std::string_view plain) {
  const std::string line = one_line(plain);
  // A bar ends a table cell even inside a code span, and no escape for it works in both places.
  if (line.empty() || line.find('|') != std::string::npos) return text(plain);
  const std::string fence = backticks_around(line, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string block(std::string_view language, std::string_view content) {
  std::string body = harmless(content);
  if (!body.ends_with('\n')) body += '\n';
  return fmt::format("{0}{1}\n{2}{0}\n", backticks_around(body, 3), language, body);
}

}  // namespace dangle::markdown
