// Looks for the names of passes in pipelines and in IR.
#include "passes/names.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/diagnostics.h"
#include "core/text.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "mlir-c/RegisterEverything.h"
#include "passes/callback_pass.h"

namespace safe_mlir::passes {
namespace {

using core::stringRef;

struct Refusal {
  std::string_view pass;
  const char* reason;
};
constexpr const char* kUsesFiles = "reads or writes files";
constexpr const char* kRunsTools = "loads files and runs external tools";
constexpr std::array kRefusals{
    Refusal{"snapshot-op-locations", kUsesFiles},
    Refusal{"transform-preload-library", kUsesFiles},
    Refusal{"gpu-module-to-binary", kRunsTools},
    Refusal{"gpu-lower-to-nvvm-pipeline", kRunsTools},
    Refusal{"gpu-lower-to-xevm-pipeline", kRunsTools},
    Refusal{"sparsifier", kRunsTools},
};

// MLIR's general passes, which take any valid IR and never add much to it.
constexpr std::array<std::string_view, 5> kGeneralPasses{"canonicalize", "cse", "strip-debuginfo",
                                                         "symbol-dce", "symbol-privatize"};

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '-' || c == '_' || c == '.'; }

MlirWalkResult collectScriptOperation(MlirOperation op, void* found) {
  const std::string_view name = core::view(mlirOperationGetName(op));
  if (name.starts_with("transform.") || name.starts_with("pdl")) {
    static_cast<std::vector<MlirOperation>*>(found)->push_back(op);
  }
  return MlirWalkResultAdvance;
}

}  // namespace

std::map<std::string, Callback, std::less<>>& registeredCallbacks() {
  static auto* const callbacks = [] {
    mlirRegisterAllPasses();
    return new std::map<std::string, Callback, std::less<>>;
  }();
  return *callbacks;
}

void requireName(std::string_view name, const char* what) {
  if (name.empty() || !std::ranges::all_of(name, isNameCharacter)) {
    throw std::invalid_argument(std::string(what) + " must be letters, digits, '-', '_' and '.'");
  }
}

void Mentions::add(const Mentions& other) {
  names += other.names;
  native |= other.native;
  callback |= other.callback;
  specialised |= other.specialised;
  interpreter |= other.interpreter;
  inliner |= other.inliner;
}

Mentions scan(std::string_view whole) {
  llvm::StringRef text = whole;
  Mentions mentions;
  while (!(text = text.drop_until(isNameCharacter)).empty()) {
    const std::string_view word = text.take_while(isNameCharacter);
    text = text.drop_front(word.size());
    if (const auto* refusal = std::ranges::find(kRefusals, word, &Refusal::pass);
        refusal != kRefusals.end()) {
      throw std::invalid_argument("'" + std::string(word) + "' is not available: it " +
                                  refusal->reason);
    }
    if (registeredCallbacks().contains(word)) {
      mentions.callback = true;
    } else if (safeMlirIsRegisteredPass(stringRef(word)) ||
               safeMlirIsRegisteredPipeline(stringRef(word))) {
      mentions.native = true;
      mentions.specialised |= !llvm::is_contained(kGeneralPasses, word);
      mentions.interpreter |= word == "transform-interpreter";
      mentions.inliner |= word == "inline";
    } else {
      continue;
    }
    mentions.names.append(word).push_back(' ');
  }
  return mentions;
}

void requireSuitable(const Mentions& mentions, MlirOperation op) {
  if (!mentions.inliner) return;
  if (const MlirOperation unknown = native::findUnknownSymbolTable(op); unknown.ptr) {
    throw core::Failure("the inliner cannot list the symbols that " + core::quotedName(unknown) +
                        " uses, since it is unregistered and has one region");
  }
}

void admitScript(const core::NodeRef& script, MlirOperation payload) {
  std::vector<MlirOperation> ops;
  mlirOperationWalk(script->op(), collectScriptOperation, &ops, MlirWalkPostOrder);
  for (const MlirOperation op : ops) {
    const std::string_view name = core::view(mlirOperationGetName(op));
    std::vector<std::string_view> strings;
    native::forEachString(op, [&](std::string_view text) { strings.push_back(text); });
    for (const std::string_view text : strings) {
      // An operation made before its dialect loads would later be read with the wrong layout.
      if (name.starts_with("pdl")) script->context().loadDialectOf(text);
      if (name != "transform.apply_registered_pass") continue;
      const Mentions mentions = scan(text);
      requireSuitable(mentions, payload);
      if (mentions.callback) {
        throw std::invalid_argument("a transform cannot run a Python pass: '" + std::string(text) +
                                    "'");
      }
    }
  }
}

}  // namespace safe_mlir::passes
