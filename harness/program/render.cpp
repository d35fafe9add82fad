#include "program/render.h"

#include <algorithm>
#include <cctype>

#include "support/error.h"

namespace dangle {

std::string substitute(std::string_view text,
                       const std::function<std::string(std::string_view)>& value_of) {
  std::string out;
  for (size_t at = 0; at < text.size();) {
    if (text[at] != '$' || text.substr(at).starts_with("$$")) {
      out += text[at];
      at += text[at] == '$' ? 2 : 1;
      continue;
    }
    const size_t begin = ++at;
    while (at < text.size() && (std::isalnum(static_cast<uint8_t>(text[at])) || text[at] == '_'))
      ++at;
    const size_t line = out.rfind('\n') + 1;
    const std::string margin(std::min(out.find_first_not_of(' ', line), out.size()) - line, ' ');
    for (const char c : value_of(text.substr(begin, at - begin))) {
      out += c;
      if (c == '\n') out += margin;
    }
  }
  return out;
}

std::string indent(std::string_view lines) {
  return substitute("    $lines", [&](std::string_view) { return std::string(lines); });
}

std::string render_step(const Action& action, bool fast, const Step& step, const Names& names) {
  const auto variable = [&](std::string_view name) {
    if (name == "out" && action.result != kNoType) return names.result;
    if (name == "body") return names.body;
    const int at = action.param_named(name);
    if (at < 0 || !action.params[at].is_handle())
      throw Error("action " + action.name + " uses $" + std::string(name) +
                  ", which it neither takes nor gives");
    return names.operand(at);
  };
  const std::string& python = fast && !action.fast.empty() ? action.fast : action.python;
  return substitute(python, [&](std::string_view name) {
    const int at = action.param_named(name);
    if (at < 0 || action.params[at].is_handle()) return variable(name);
    return substitute(action.params[at].choices[step.args[at]].python, variable);
  });
}

std::string render_function(const Action& action, const Step& step) {
  const Names names{.operand = [](int param) { return "_v[_" + std::to_string(param) + "]"; },
                    .result = "_out",
                    .body = "_body(" + action.argument + ")"};
  std::string header = "def step(_body, _v";
  for (size_t i = 0; i < action.params.size(); ++i)
    if (action.params[i].is_handle()) header += ", _" + std::to_string(i);
  std::string code = render_step(action, true, step, names);
  if (action.observes) code = "return " + code;
  if (action.result != kNoType && action.argument.empty()) code += "\nreturn _out";
  return header + "):\n" + indent(code) + "\n";
}

}  // namespace dangle
