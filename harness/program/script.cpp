#include "program/script.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "program/render.h"

namespace dangle {
namespace {

using Form = Check::Form;

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(text.empty() ? "" : separator).append(part);
  return text;
}

// Whether the code has `name.` other than as an attribute or the end of a longer name.
bool uses_module(std::string_view code, const std::string& name) {
  for (size_t at = 0; (at = code.find(name + ".", at)) != std::string_view::npos; ++at) {
    const unsigned char before = at == 0 ? ' ' : code[at - 1];
    if (!std::isalnum(before) && before != '_' && before != '.' && before != '"') return true;
  }
  return false;
}

class Printer {
 public:
  Printer(const Catalogue& catalogue, const Program& program, const ScriptPlan& plan)
      : catalogue_(catalogue), program_(program), plan_(plan) {
    std::map<std::string, int> total, seen;
    for (const Step& step : program)
      if (step.result != kNoVar) names_.push_back(catalogue.types[action(step).result].variable);
    for (const std::string& name : names_) ++total[name];
    for (std::string& name : names_)
      if (total[name] > 1) name += std::to_string(++seen[name]);
  }

  std::string print() {
    std::vector<std::string> statements;
    for (size_t i = 0; i < program_.size(); ++i)
      if (!program_[i].inside && ran(i)) statements.push_back(statement(i));
    std::string code = join(statements, "\n");
    if (plan_.check.form == Form::kSteady) code = repeated(code);
    if (plan_.with_setup && !catalogue_.setup.empty()) code = catalogue_.setup + "\n" + code;

    std::set<std::string> standard, binding;
    for (const auto& [name, line] : catalogue_.imports)
      if (uses_module(code, name))
        (line.find(catalogue_.package) == std::string::npos ? standard : binding).insert(line);
    // `import a.b` imports `a` too.
    std::erase_if(binding, [all = binding](const std::string& line) {
      return std::ranges::any_of(
          all, [&](const std::string& other) { return other.starts_with(line + "."); });
    });
    std::string script;
    for (const auto& group : {standard, binding})
      if (!group.empty()) script += join(group, "\n") + "\n\n";
    return script + code + "\n";
  }

 private:
  const Action& action(const Step& step) const { return catalogue_.actions[step.action]; }

  StepState outcome(size_t at) const {
    return at < plan_.outcomes.size() ? plan_.outcomes[at] : StepState::kReturned;
  }

  bool ran(size_t at) const {
    return outcome(at) == StepState::kRunning || outcome(at) == StepState::kReturned ||
           outcome(at) == StepState::kRaised;
  }

  // A callback runs its steps on one of its calls, and its variables are the script's.
  std::string body(size_t at, std::string& preamble) {
    const Step& outer = program_[at];
    std::vector<std::string> lines;
    std::set<std::string> assigned;
    if (outer.result != kNoVar && !action(outer).argument.empty() && is_used(outer.result)) {
      lines.push_back(names_[outer.result] + " = " + action(outer).argument);
      assigned.insert(names_[outer.result]);
    }
    for (size_t i = at + 1; !outer.inside && i < program_.size() && program_[i].inside; ++i) {
      if (!ran(i)) continue;
      const Step& step = program_[i];
      lines.push_back(statement(i));
      if (step.result != kNoVar) assigned.insert(names_[step.result]);
      if (is_drop(action(step))) assigned.insert(names_[step.args[0]]);
    }
    if (lines.empty()) return "pass";
    if (!action(outer).calls_back) return join(lines, "\n");

    const int call = action(outer).param_named("call");
    const std::string counter = "calls" + (counters_++ ? std::to_string(counters_) : "");
    preamble = counter + " = itertools.count()\n";
    shared_.insert(assigned.begin(), assigned.end());
    return (assigned.empty() ? "" : "global " + join(assigned, ", ") + "\n") + "if next(" +
           counter + ") == " +
           (call < 0 ? "0" : action(outer).params[call].choices[outer.args[call]].python) + ":\n" +
           indent(join(lines, "\n"));
  }

  bool is_used(Var var) const {
    bool used = false;
    for (const Step& step : program_)
      for_each_operand(catalogue_, step, [&](Var operand) { used = used || operand == var; });
    return used;
  }

  std::string statement(size_t at) {
    const Step& step = program_[at];
    std::string preamble;
    const Names names{.operand = [&](int param) { return names_[step.args[param]]; },
                      .result = step.result == kNoVar ? "" : names_[step.result],
                      .body = action(step).has_body ? body(at, preamble) : ""};
    std::string code = preamble + render_step(action(step), plan_.fast, step, names);

    const Check& check = plan_.check;
    const std::string message = python_string(check.message);
    const std::string guarded = "try:\n" + indent(code) + "\nexcept ";
    switch (static_cast<size_t>(check.step) == at ? check.form : Form::kNone) {
      case Form::kReturns:
        return guarded + "RuntimeError:\n    raise AssertionError(" + message + ")";
      case Form::kRaises:
        return guarded + "Exception:\n    pass\nelse:\n    raise AssertionError(" + message + ")";
      case Form::kEquals:
        return "assert " + code + " == " + check.python + ", " + message;
      case Form::kSame:
      case Form::kDistinct:
        return code + "\nassert " + names.result +
               (check.form == Form::kSame ? " is " : " is not ") + names_[check.other] + ", " +
               message;
      default:
        if (outcome(at) != StepState::kRaised) return code;
        return "with contextlib.suppress(Exception):\n" + indent(code);
    }
  }

  // The readings go into an array, since a list of them would itself grow.
  std::string repeated(const std::string& code) const {
    const std::string& python = plan_.check.python;
    const size_t last_line = python.rfind('\n') + 1;
    return "def scenario():\n" +
           indent((shared_.empty() ? "" : "global " + join(shared_, ", ") + "\n") + code) + "\n" +
           python.substr(0, last_line) +
           "readings = array.array(\"q\", [0] * 24)\n"
           "for i in range(24):\n"
           "    scenario()\n"
           "    gc.collect()\n"
           "    (getattr(sys, \"_clear_internal_caches\", None) or sys._clear_type_cache)()\n"
           "    readings[i] = " +
           python.substr(last_line) +
           "\nlast = list(readings[16:])\nassert sorted(set(last)) not in (last, last[::-1]), " +
           python_string(plan_.check.message);
  }

  const Catalogue& catalogue_;
  const Program& program_;
  const ScriptPlan& plan_;
  std::vector<std::string> names_;
  std::set<std::string> shared_;  // Variables that a callback assigns.
  int counters_ = 0;
};

}  // namespace

std::string python_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
  }
  return literal + '"';
}

std::string print_script(const Catalogue& catalogue, const Program& program,
                         const ScriptPlan& plan) {
  return Printer(catalogue, program, plan).print();
}

}  // namespace dangle
