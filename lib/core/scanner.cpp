// Follows the brackets, aliases and affine operators of MLIR text.
#include "core/scanner.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace safe_mlir::core {
namespace {

void requireAtMost(size_t amount, size_t limit, const char* what) {
  if (amount > limit) {
    throw std::invalid_argument(std::string("the text ") + what + " (the limit is " +
                                std::to_string(limit) + ")");
  }
}

// The builtin attributes whose parsers compute, and the section that holds resources.
constexpr std::array<llvm::StringRef, 8> kIntricateKeywords{
    "affine_map", "affine_set",     "array",   "dense",
    "sparse",     "dense_resource", "strided", "dialect_resources"};

constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    table[c] = ('a' <= (c | 32) && (c | 32) <= 'z') || ('0' <= c && c <= '9') || c == '_' ||
               c == '$' || c == '.';
  }
  return table;
}();

bool continuesName(char c) { return kNameCharacters[static_cast<unsigned char>(c)]; }

class Scanner {
 public:
  explicit Scanner(llvm::StringRef text) : rest_(text) {}

  TextFacts run() {
    while (!rest_.empty()) step();
    return std::move(facts_);
  }

 private:
  struct Bracket {
    char opener;
    size_t depth;
    bool inDialectBody;  // MLIR finds the end of `#dialect<...>` without regard to comments.
  };
  struct Alias {
    size_t depth = 0;
    size_t parts = 1;
  };

  bool inDialectBody() const { return !open_.empty() && open_.back().inDialectBody; }

  void step() {
    const char c = rest_.front();
    if (llvm::isSpace(c)) {
      rest_ = rest_.drop_front();
    } else if (rest_.starts_with("//") && !inDialectBody()) {
      rest_ = rest_.drop_until([](char next) { return next == '\n' || next == '\r'; });
    } else if (rest_.consume_front("->")) {
      complete_ = false;
    } else if (continuesName(c) || c == '"' || c == '%' || c == '#' || c == '!' || c == '@') {
      // Nothing marks the end of an alias definition but the start of something else.
      if (open_.empty() && complete_) defining_ = nullptr;
      complete_ = true;
      word(c);
    } else {
      rest_ = rest_.drop_front();
      punctuation(c);
    }
  }

  void word(char first) {
    if (first == '"') return string();
    const bool hasSigil = !continuesName(first);
    size_t length = 1;
    while (length < rest_.size() &&
           (continuesName(rest_[length]) || (hasSigil && rest_[length] == '-'))) {
      ++length;
    }
    const llvm::StringRef name = rest_.take_front(length);
    rest_ = rest_.drop_front(length);
    if (first == '%' || first == '@') return;
    if (hasSigil) alias(name);
    opensDialectBody_ = hasSigil && rest_.starts_with("<");
    if (opensDialectBody_) facts_.prefixes.insert(name.drop_front());
    facts_.isIntricate |= opensDialectBody_ || llvm::is_contained(kIntricateKeywords, name);
    notePrefix(name.drop_front(hasSigil ? 1 : 0));
    if (name == "mod" || name == "floordiv" || name == "ceildiv") affineOperator();
  }

  void string() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    // An escape could spell the name of a dialect.
    facts_.isIntricate |= rest_.slice(1, end).contains('\\');
    notePrefix(rest_.slice(1, end));
    rest_ = rest_.substr(end + 1);
  }

  void notePrefix(llvm::StringRef name) {
    if (name == "builtin.module") return;
    const llvm::StringRef prefix =
        name.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (name.substr(prefix.size()).starts_with(".") && !llvm::isDigit(name.front()))
      facts_.prefixes.insert(prefix);
  }

  void alias(llvm::StringRef name) {
    // In `%value#7`, the parser makes room for every result up to the one named.
    if (size_t number = 0; name[0] == '#' && !name.drop_front().getAsInteger(10, number)) {
      requireAtMost(number, kMaxListLength, "names too high a result number");
    }
    if (open_.empty() && !defining_ && rest_.ltrim().starts_with("=")) {
      defining_ = &aliases_[name];
    } else if (const auto used = aliases_.find(name); used != aliases_.end()) {
      reach(depth_ + used->second.depth);
      if (!defining_) return;
      defining_->parts += used->second.parts;
      requireAtMost(defining_->parts, kMaxElementParts, "has an alias with too many parts");
    }
  }

  void punctuation(char c) {
    complete_ = c == ')' || c == ']' || c == '}' || c == '>';
    if (c == '(' || c == '[' || c == '{' || c == '<') {
      open_.push_back({c, ++depth_, std::exchange(opensDialectBody_, false) || inDialectBody()});
      reach(depth_);
    } else if (c == '+' || c == '-' || c == '*') {
      affineOperator();
    } else if (open_.empty()) {
      return;
    } else if (c == ',') {
      depth_ = open_.back().depth;
    } else if (c == '>') {
      if (open_.back().opener == '<') close();
    } else if (complete_) {
      // A `<` that is still open here was a comparison.
      while (open_.size() > 1 && open_.back().opener == '<') close();
      close();
    }
  }

  void close() {
    depth_ = open_.back().depth - 1;
    open_.pop_back();
  }

  // An affine expression nests once per operator, with no bracket to show it.
  void affineOperator() {
    if (!open_.empty() && open_.back().opener != '{') reach(++depth_);
  }

  void reach(size_t depth) {
    requireAtMost(depth, kMaxTextDepth, "nests too deeply");
    facts_.depth = std::max(facts_.depth, depth);
    if (defining_) defining_->depth = std::max(defining_->depth, depth);
  }

  llvm::StringRef rest_;
  std::vector<Bracket> open_;
  std::unordered_map<std::string_view, Alias> aliases_;
  Alias* defining_ = nullptr;
  bool complete_ = false;          // The last token could be the end of a type or an attribute.
  bool opensDialectBody_ = false;  // The next character does.
  size_t depth_ = 0;
  TextFacts facts_;
};

}  // namespace

TextFacts checkText(std::string_view text) { return Scanner(text).run(); }

}  // namespace safe_mlir::core
