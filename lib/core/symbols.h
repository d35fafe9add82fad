// Symbol tables. MLIR's own class caches pointers that any edit leaves stale, so these read the IR.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/node.h"

namespace safe_mlir::core {

inline constexpr std::string_view kSymbolName = "sym_name";
inline constexpr std::string_view kSymbolVisibility = "sym_visibility";

// Throws std::invalid_argument unless `op` has a string attribute called `name`.
MlirAttribute stringAttribute(const Node& op, std::string_view name);

// Null if `table` has no such symbol.
NodeRef lookupSymbol(const Node& table, std::string_view name);
// Adds `op` to `table`, under a new name if its own is taken. Returns the name.
MlirAttribute insertSymbol(Node& table, Node& op);
void eraseSymbol(const Node& table, Node& op);
void replaceSymbolUses(Node& from, std::string_view oldName, std::string_view newName);

struct FoundTable {
  NodeRef op;
  bool allUsesVisible;
};
// The symbol tables in `from`, inner ones first.
std::vector<FoundTable> symbolTablesIn(const Node& from, bool allUsesVisible);

}  // namespace safe_mlir::core
