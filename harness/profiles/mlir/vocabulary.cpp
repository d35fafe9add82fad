// What MLIR's native functions are called in Python, and how they end an object's life.
#include <algorithm>
#include <array>
#include <cctype>

#include "diagnose/diagnosis.h"

namespace dangle {
namespace {

constexpr size_t kNone = std::string_view::npos;

using Words = std::pair<std::string_view, std::string_view>;

// Uses that only one kind of handle has, and the word that the causes of `dangle fuzz` call it by.
constexpr auto kHandles = std::to_array<Words>({{"type", "Value"},
                                                {"uses", "Value"},
                                                {"get_name", "Value"},
                                                {"set_type", "Value"},
                                                {"replace_all_uses_with", "Value"},
                                                {"arguments", "Block"},
                                                {"add_argument", "Block"},
                                                {"blocks", "Region"}});

// Native names whose Python name is not their last word.
constexpr auto kApiNames = std::to_array<Words>({{"Printer", "print"},
                                                 {"AsmState", "print"},
                                                 {"OperationDestroy", "erase"},
                                                 {"Operation::destroy", "erase"},
                                                 {"PassManager", "run"},
                                                 {"PassAdaptor", "run"},
                                                 {"Verifier", "verify"},
                                                 {"RemoveFromParent", "detach_from_parent"},
                                                 {"NumArguments", "arguments"},
                                                 {"ExecutionEngine", "invoke"}});

// In order of precedence: a pass erases too, and so does a Module when it is dropped.
constexpr auto kFreeings = std::to_array<Words>({{"PassManager::run", "pass"},
                                                 {"mlirPassManagerRun", "pass"},
                                                 {"OpToOpPassAdaptor::run", "pass"},
                                                 {"SymbolTable::erase", "symbol"},
                                                 {"mlirSymbolTableErase", "symbol"},
                                                 {"PyOperation::erase", "erase"},
                                                 {"mlirModuleDestroy", "drop"},
                                                 {"mlirContextDestroy", "drop"},
                                                 {"~PyModule", "drop"},
                                                 {"~PyOperation", "drop"},
                                                 {"~MLIRContext", "drop"}});
// The same in a Python line, for a build that is stripped.
constexpr auto kFreeingLines =
    std::to_array<Words>({{".run(", "pass"}, {".erase", "erase"}, {"del ", "drop"}});

}  // namespace

std::string_view freeing_named_by(const Site& freed) {
  if (!freed.frames.empty() && freed.frames.front().starts_with(kMomentMark)) return "drop";
  for (const auto& [function, way] : kFreeings)
    if (std::ranges::any_of(freed.frames,
                            [&](auto& frame) { return frame.find(function) != kNone; }))
      return way;
  for (const auto& [text, way] : kFreeingLines)
    if (freed.source.find(text) != kNone) return way;
  return "";
}

std::string_view handle_that_has(std::string_view member) {
  const auto* const found = std::ranges::find(kHandles, member, &Words::first);
  return found == kHandles.end() ? "" : found->second;
}

// "mlirOperationMoveBefore" and "mlir::Operation::moveBefore" give "move_before".
std::string python_name_of(std::string_view function) {
  for (const auto& [part, name] : kApiNames) {
    if (function.find(part) != kNone) return std::string(name);
  }
  if (!function.starts_with("mlir")) return "";
  const size_t colon = function.rfind(':');
  std::string name;
  for (const uint8_t c : function.substr(colon + 1)) {
    if (std::isupper(c) != 0) name += '_';
    name += static_cast<char>(std::tolower(c));
  }
  if (colon == kNone) name.erase(0, name.find('_', std::string_view("mlir_").size()) + 1);
  if (name.starts_with("get_")) name.erase(0, 4);
  return name.starts_with('_') || name.starts_with('~') ? "" : name;
}

}  // namespace dangle
