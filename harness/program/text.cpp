#include "program/text.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "support/error.h"

namespace dangle {
namespace {

constexpr std::string_view kHeader = "dangle-program";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kBlanks = " \t\r";

// Removes and returns what comes before the first of `separators`.
std::string_view take(std::string_view& text, std::string_view separators) {
  const size_t end = std::min(text.find_first_of(separators), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
}

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  return take(line, kBlanks);
}

std::string quoted(std::string_view word) {
  std::string text = "'";
  for (const char c : word.substr(0, 60)) text += c >= ' ' && c <= '~' ? c : '?';
  return text + "'";
}

// The text from the header on, past a byte order mark, blank lines and comments.
std::string_view from_header(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    take(text, "\n");
  }
}

class Parser {
 public:
  explicit Parser(const Catalogue& catalogue) : catalogue_(catalogue), scope_(catalogue) {}

  // Adds the line's step, or says what is wrong with it.
  std::string read_line(std::string_view line) {
    Step step;
    step.inside = line.starts_with(' ') || line.starts_with('\t');
    line = take(line, "#");
    std::string_view result;
    std::string_view name = take_word(line);
    if (name.empty()) return {};
    if (std::string_view rest = line; take_word(rest) == "=") {
      result = std::exchange(name, take_word(rest));
      line = rest;
    }
    if (program.size() == kMaxWrittenSteps)
      return "over the limit of " + std::to_string(kMaxWrittenSteps) + " steps";
    const std::optional<ActionId> found = catalogue_.find(name);
    if (!found) return "unknown action " + quoted(name);
    step.action = *found;
    const Action& action = catalogue_.actions[*found];
    if (action.result == kNoType && !result.empty()) return action.name + " has no result";
    if (!result.empty() && variable(result) != kNoVar) return quoted(result) + " is assigned twice";
    if (action.result != kNoType) step.result = scope_.size();
    if (std::string problem = read_arguments(action, line, step); !problem.empty()) return problem;
    if (std::string problem = scope_.type_error(step); !problem.empty()) return problem;

    if (step.result != kNoVar) names_.push_back(result);
    scope_.add(step);
    program.push_back(step);
    return {};
  }

  Program program;

 private:
  Var variable(std::string_view name) const {
    const auto found = std::ranges::find(names_, name);
    return name.empty() || found == names_.end() ? kNoVar
                                                 : static_cast<Var>(found - names_.begin());
  }

  // A choice that is left out is the first one.
  std::string read_arguments(const Action& action, std::string_view line, Step& step) const {
    std::bitset<kMaxParams> given;
    for (std::string_view value; !(value = take_word(line)).empty();) {
      const std::string_view name = take(value, "=");
      const int at = action.param_named(name);
      if (at < 0) return action.name + " has no parameter " + quoted(name);
      if (given[at]) return quoted(name) + " is given twice";
      given.set(at);
      const std::vector<Choice>& choices = action.params[at].choices;
      const auto choice = std::ranges::find(choices, value, &Choice::name);
      if (choices.empty())
        step.args[at] = variable(value);
      else if (choice == choices.end())
        return quoted(value) + " is not a choice for " + quoted(name);
      else
        step.args[at] = static_cast<int16_t>(choice - choices.begin());
    }
    for (size_t i = 0; i < action.params.size(); ++i)
      if (action.params[i].is_handle() && !given[i])
        return action.name + " needs " + action.params[i].name + "=VARIABLE";
    return {};
  }

  const Catalogue& catalogue_;
  Scope scope_;
  std::vector<std::string_view> names_;
};

}  // namespace

bool is_program(std::string_view text) { return from_header(text).starts_with(kHeader); }

std::string print_program(const Catalogue& catalogue, const Program& program) {
  std::string text;
  text.append(kHeader).append(" ").append(kVersion).append("\n");
  for (const Step& step : program) {
    const Action& action = catalogue.actions[step.action];
    if (step.inside) text += "  ";
    if (step.result != kNoVar) text.append("v").append(std::to_string(step.result)).append(" = ");
    text += action.name;
    for (size_t i = 0; i < action.params.size(); ++i) {
      const Param& param = action.params[i];
      text.append(" ").append(param.name).append("=");
      if (param.is_handle())
        text.append("v").append(std::to_string(step.args[i]));
      else
        text += param.choices[step.args[i]].name;
    }
    text += '\n';
  }
  return text;
}

Program parse_program(const Catalogue& catalogue, std::string_view text) {
  if (text.size() > kMaxProgramBytes)
    throw Error("malformed program: over the limit of " + std::to_string(kMaxProgramBytes) +
                " bytes");
  std::string_view rest = from_header(text);
  size_t number = 1 + std::ranges::count(text.substr(0, text.size() - rest.size()), '\n');
  std::string_view header = take(rest, "\n");
  if (take_word(header) != kHeader)
    throw Error("malformed program: it must start with the line 'dangle-program 1'");
  if (const std::string_view version = take_word(header); version != kVersion)
    throw Error("the program has format " + quoted(version) +
                ", and this dangle reads format 1; upgrade dangle");
  Parser parser(catalogue);
  while (!rest.empty()) {
    ++number;
    if (const std::string problem = parser.read_line(take(rest, "\n")); !problem.empty())
      throw Error("malformed program, line " + std::to_string(number) + ": " + problem);
  }
  return std::move(parser.program);
}

Program salvage_program(const Catalogue& catalogue, std::string_view text) {
  Parser parser(catalogue);
  text = from_header(text.substr(0, kMaxProgramBytes));
  if (text.starts_with(kHeader)) take(text, "\n");
  while (!text.empty()) parser.read_line(take(text, "\n"));
  return std::move(parser.program);
}

}  // namespace dangle
