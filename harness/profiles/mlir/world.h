// The model's state: the IR, and the handles that the program has to it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ownership/suspect.h"
#include "profiles/mlir/forest.h"
#include "program/program.h"

namespace dangle {

// The kinds of handle. Those from kOperation to kSymbolTable point into IR that they do not own.
enum class Family : uint8_t {
  kContext,
  kModule,
  kOperation,
  kRegion,
  kBlock,
  kValue,
  kList,
  kIterator,
  kInsertionPoint,
  kSymbolTable,
  kType,
  kAttribute,
  kLocation,
  kPassManager,
  kObject,
};
constexpr std::array<std::string_view, 15> kFamilyNames = {
    "Context", "Module",    "Operation", "Region",         "Block",
    "Value",   "list",      "iterator",  "InsertionPoint", "SymbolTable",
    "Type",    "Attribute", "Location",  "PassManager",    "object"};
constexpr std::array<std::string_view, kFates> kFateNames = {"alive",
                                                             "erase",
                                                             "SymbolTable.erase",
                                                             "erase_argument",
                                                             "pass",
                                                             "live map cleared",
                                                             "callback returned",
                                                             "Module dropped",
                                                             "detached op dropped",
                                                             "Context dropped"};

constexpr bool points_into_ir(Family family) {
  return family >= Family::kOperation && family <= Family::kSymbolTable;
}

struct Handle {
  bool held = false;
  TypeId type = kNoType;
  Family family = Family::kObject;
  NodeId node = kNoNode;
  std::vector<NodeId> pins;  // Further nodes that it may remember, such as an iterator's next op.
  int context = -1;
  int epoch = 0;        // How often its context's live map had been cleared when it was made.
  int version = 0;      // How often the IR had changed.
  Var source = kNoVar;  // The variable that it was made from.
  bool took_ownership = false;    // It made its op, or detached it, and has not handed it on.
  bool expired = false;           // It was lent to a callback that has returned.
  std::optional<Suspect> origin;  // Set if it was made from a dead handle.
  const void* object = nullptr;   // Its Python object, only ever compared.
};

struct World {
  Forest forest;
  std::vector<Handle> handles;  // By variable.
  std::vector<int> epochs;      // By context.
  int version = 0;
  bool lost_track = false;  // The forest may differ from the real IR, so nothing is predicted.

  Fate fate_of(const Handle& handle) const;
  bool holds_context(int context) const;
  bool holds_owner(NodeId root, const Handle* apart_from) const;

  // Whether an operation that may still exist, and is not under `top`, refers to what is.
  bool is_used_from_outside(NodeId top) const;
};

}  // namespace dangle
