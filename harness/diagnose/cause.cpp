#include "diagnose/cause.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <initializer_list>
#include <vector>

#include "logs/log_line.h"

namespace dangle {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Name {
  std::string_view text;
  bool attribute = false, called = false;
};

bool in_name(char c) { return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_' || c < 0; }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The names in Python source, outside comments and strings. A site holds one line of a statement,
// which no parser would accept.
std::vector<Name> names_in(std::string_view source) {
  std::vector<Name> names;
  char quote = 0;
  bool formatted = false;
  int braces = 0;  // Inside an f-string, what is between braces is code.
  for (size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    if (c == '\n' || (c == quote && braces == 0)) {
      quote = 0;
      braces = 0;
    } else if (quote != 0 && (braces == 0 || !in_name(c))) {
      at += static_cast<size_t>(c == '\\');
      if (formatted && c == '{') ++braces;
      if (braces > 0 && c == '}') --braces;
    } else if (c == '"' || c == '\'') {
      quote = c;
      formatted = at > 0 && source[at - 1] == 'f';
      if (at > 0 && in_name(source[at - 1]) && !names.empty()) names.pop_back();
    } else if (c == '#') {
      at = std::min(source.find('\n', at), source.size());
    } else if (in_name(c)) {
      size_t end = at;
      while (end < source.size() && in_name(source[end])) ++end;
      if (std::isdigit(static_cast<uint8_t>(c)) == 0) {
        names.push_back({source.substr(at, end - at), at > 0 && source[at - 1] == '.',
                         source.substr(end).starts_with('(')});
      }
      at = end - 1;
    }
  }
  return names;
}

Freeing freeing_by(const Name& name) {
  const std::string_view text = name.text;
  if (!name.attribute && !name.called) return Freeing::kUnknown;
  if (name.attribute && (text.starts_with("erase") || text == "destroy" || text == "replace_op")) {
    return Freeing::kErase;
  }
  const bool runs = name.attribute && text == "run";
  if (runs || is_one_of(text, {"apply_patterns_and_fold_greedily", "walk_and_apply_patterns",
                               "apply_named_sequence"})) {
    return Freeing::kPass;
  }
  return Freeing::kUnknown;
}

struct NativeFreeing {
  std::string_view function;
  Freeing freeing;
};
// In order of precedence: a pass erases too, and so does a Module when it is dropped.
constexpr auto kNativeFreeings = std::to_array<NativeFreeing>({
    {"PassManager::run", Freeing::kPass},
    {"mlirPassManagerRun", Freeing::kPass},
    {"OpToOpPassAdaptor::run", Freeing::kPass},
    {"SymbolTable::erase", Freeing::kSymbolTable},
    {"mlirSymbolTableErase", Freeing::kSymbolTable},
    {"PyOperation::erase", Freeing::kErase},
    {"mlirModuleDestroy", Freeing::kDrop},
    {"mlirContextDestroy", Freeing::kDrop},
    {"~PyModule", Freeing::kDrop},
    {"~PyOperation", Freeing::kDrop},
    {"~MLIRContext", Freeing::kDrop},
});

Freeing freeing_in(const std::vector<std::string>& frames) {
  for (const NativeFreeing& entry : kNativeFreeings) {
    const auto names_it = [&](const std::string& frame) {
      return frame.find(entry.function) != kNone;
    };
    if (std::ranges::any_of(frames, names_it)) return entry.freeing;
  }
  return Freeing::kUnknown;
}

struct FreeingWords {
  std::string_view name, clause;
};
constexpr auto kFreeingWords = std::to_array<FreeingWords>({
    {"", "it had been freed"},
    {"owner dropped", "its owner had lost its last reference and had freed it"},
    {"erase", "the script had erased it"},
    {"pass", "a pass had deleted it"},
    {"symbol erased", "the script had deleted it from a symbol table"},
});

const FreeingWords& words_for(Freeing freeing) {
  return kFreeingWords.at(static_cast<size_t>(freeing));
}

std::string use_of(const Failure& failure) {
  if (!failure.sites.used) return "";
  return use_in(failure.sites.used->source);
}

// The private entry point that the script went through, if that can explain the failure.
std::string_view private_entry(const Failure& failure, std::string_view script) {
  const std::string_view line =
      failure.sites.used ? failure.sites.used->source : std::string_view();
  const Freeing freeing = freeing_of(failure, script);
  for (const std::string_view source : {line, script}) {
    for (const Name& name : names_in(source)) {
      if (!name.attribute) continue;
      if (name.text == "__new__" && freeing == Freeing::kUnknown) return name.text;
      if (name.text == "_CAPICreate" && freeing <= Freeing::kDrop) return name.text;
    }
  }
  return "";
}

// The words of an assertion or a fatal error, without the numbers that differ from run to run.
std::string message_of(const Failure& failure) {
  const size_t start = failure.detail.find("Assertion");
  if (start == kNone) return "";
  std::string message;
  for (const Name& name : names_in(std::string_view(failure.detail).substr(start))) {
    if (message.size() < 60) message += fmt::format(" {}", name.text);
  }
  return message;
}

}  // namespace

Freeing freeing_of(const Failure& failure, std::string_view script) {
  if (!failure.sites.freed) return Freeing::kUnknown;
  const Site& site = *failure.sites.freed;
  if (!site.frames.empty() && site.frames.front().starts_with(kMomentMark)) return Freeing::kDrop;
  const Freeing native = freeing_in(site.frames);
  const std::vector<Name> names = names_in(site.source);
  // Frames say more than a line, where one call may erase and another drop a temporary.
  if (site.source.empty() || native != Freeing::kUnknown) return native;
  for (const Name& name : names) {
    if (freeing_by(name) != Freeing::kUnknown) return freeing_by(name);
  }
  const std::vector<Name> everywhere = names_in(script);
  const auto mentions = [&](std::string_view word) {
    return std::ranges::find(everywhere, word, &Name::text) != everywhere.end();
  };
  if (!names.empty() && names.front().text == "del" && site.source.find("[\"") != kNone &&
      mentions("SymbolTable")) {
    return Freeing::kSymbolTable;
  }
  // `step()` may be a method that the script passed around, as in `attempt(op.erase)`.
  if (!names.empty() && names.back().called && !names.back().attribute &&
      script.find(fmt::format("def {}(", names.back().text)) == kNone) {
    for (const Name& name : everywhere) {
      if (!name.called && freeing_by(name) != Freeing::kUnknown) return freeing_by(name);
    }
  }
  return Freeing::kDrop;
}

std::string use_in(std::string_view source) {
  const std::vector<Name> names = names_in(source);
  if (names.empty()) return "";
  if (names.front().text == "del" || (names.size() == 2 && names.back().text == "None")) {
    return "release";
  }
  std::string_view method, attribute, builtin;
  for (const Name& name : names) {
    if (name.text == "collect") return "release";
    const bool prints = is_one_of(name.text, {"print", "str", "repr", "format", "dump", "get_asm"});
    const bool plumbing = is_one_of(name.text, {"operation", "opview", "join", "write", "stdout"});
    if (prints && name.called) {
      builtin = "print";
    } else if (name.attribute && !plumbing) {
      (name.called ? method : attribute) = name.text;
    } else if (builtin.empty() && is_one_of(name.text, {"len", "hash", "for", "next", "list"})) {
      builtin = is_one_of(name.text, {"len", "hash"}) ? name.text : "iteration";
    }
  }
  for (const std::string_view use : {method, attribute, builtin}) {
    if (!use.empty()) return std::string(use);
  }
  return "";
}

std::string declared(std::string_view script, std::string_view key) {
  const std::string label = fmt::format("# {}: ", key);
  while (script.starts_with('#')) {
    const std::string_view line = script.substr(0, script.find('\n'));
    if (line.starts_with(label)) {
      return std::string(log_line::trim(log_line::clean(line.substr(label.size(), 200))));
    }
    script.remove_prefix(std::min(line.size() + 1, script.size()));
  }
  return "";
}

std::string derived_cause(const Failure& failure, std::string_view script) {
  std::string use = use_of(failure);
  const bool has_line = failure.sites.used && !failure.sites.used->source.empty();
  if (use.empty()) use = has_line ? "use" : "exit";
  std::string cause = fmt::format("{}: {}", name_of(failure.kind), use);
  if (failure.kind == Kind::kLeak && failure.sites.allocated) {
    const std::string maker = use_in(failure.sites.allocated->source);
    if (!maker.empty()) return "leak: result of " + maker;
  }
  const Freeing freeing = freeing_of(failure, script);
  const std::string_view entry = private_entry(failure, script);
  if (use == entry) return cause;
  if (!entry.empty()) return fmt::format("{} after {}", cause, entry);
  if (freeing != Freeing::kUnknown)
    return fmt::format("{} after {}", cause, words_for(freeing).name);
  const std::string message = failure.kind == Kind::kAbort ? message_of(failure) : "";
  return message.empty() ? cause : cause + "," + message;
}

Finding diagnose(const Failure& failure, std::string_view script) {
  Finding finding;
  finding.failure = failure;
  finding.cause = declared(script, "cause");
  if (finding.cause.empty()) {
    finding.title = finding.cause = derived_cause(failure, script);
  } else {
    finding.title = fmt::format("{}: {}", name_of(failure.kind), finding.cause);
  }
  finding.id = finding_id(finding.cause);

  // Letting go of a handle is not touching its object.
  const bool touched =
      failure.sites.used && !failure.sites.used->source.empty() && use_of(failure) != "release";
  const bool destroyed = freeing_of(failure, script) >= Freeing::kErase;
  const std::string verdict = declared(script, "verdict");
  const bool misuse = verdict.empty()
                          ? (destroyed && touched) || !private_entry(failure, script).empty()
                          : verdict == "misuse";
  finding.verdict = misuse ? Verdict::kMisuse : Verdict::kBug;
  return finding;
}

std::string explain(const Finding& finding) {
  const Failure& failure = finding.failure;
  const std::string_view before = words_for(freeing_of(failure, finding.script)).clause;
  std::string what;
  switch (failure.kind) {
    case Kind::kUseAfterFree:
      what = fmt::format("The binding used an object's memory after {}.", before);
      break;
    case Kind::kDoubleFree:
      what = fmt::format("The binding freed an object again after {}.", before);
      break;
    case Kind::kUninitialized:
      what = "The binding used an object that was never built.";
      break;
    case Kind::kStaleHandle:
      what = "A handle outlived its object and now names another.";
      break;
    case Kind::kRefcount:
      what = "The binding miscounted an object's references.";
      break;
    case Kind::kLeak:
      what = "The binding never freed what it had allocated.";
      break;
    case Kind::kWrongResult:
      what = "One of the script's assertions failed.";
      break;
    case Kind::kHang:
      what = "The script did not end in the time allowed.";
      break;
    case Kind::kAbort:
      what = "The process aborted.";
      break;
    case Kind::kCrash:
      what = "The process crashed.";
      break;
  }
  if (finding.verdict == Verdict::kBug) return what;
  return what + " Upstream MLIR calls this unsupported use; a safe binding raises an exception.";
}

}  // namespace dangle
