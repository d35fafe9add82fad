// Puts arbitrary text into Markdown so that it stays text.
#pragma once

#include <string>
#include <string_view>

namespace dangle::markdown {

// Both give one line, which is safe in a table cell.
std::string text(std::string_view plain);
std::string code(std::string_view plain);

std::string block(std::string_view language, std::string_view content);

}  // namespace dangle::markdown
