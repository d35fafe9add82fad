// Every change to existing IR. A function here either makes its whole change or throws first:
// std::runtime_error for a dead handle or IR that a pass is using, std::out_of_range for a bad
// index, std::invalid_argument for anything else.
#pragma once

#include <span>
#include <string_view>

#include "core/node.h"

namespace safe_mlir::core {

// Moves `op`, attached or not, into `block`: in front of `before`, or to the end if that is null.
void place(Node& op, Node& block, Node* before);
enum class Side { Before, After };
void moveBeside(Node& op, Node& other, Side side);
void detach(Node& op);
// `cause` is for the message that the dead handles give.
void erase(Node& op, const char* cause = "erase() of");

struct Argument {
  MlirType type;
  MlirLocation location;
};
// Puts a new block in front of `before`, or at the end if that is null.
NodeRef createBlock(Node& region, MlirBlock before, std::span<const Argument> arguments);
void appendBlock(Node& block, Node& region);
NodeRef addArgument(Node& block, Argument argument);
void eraseArgument(Node& block, intptr_t index);

void setOperand(Node& op, intptr_t index, Node& value);
void setSuccessor(Node& op, intptr_t index, Node& block);
void replaceUses(Node& value, Node& replacement, std::span<const NodeRef> exceptIn = {});
void setType(Node& value, MlirType type);
void setAttribute(Node& op, std::string_view name, MlirAttribute attribute);
// Returns whether there was such an attribute. One that has a default value goes back to it.
bool removeAttribute(Node& op, std::string_view name);

// Checks that the functions above share with their callers.

// `index` as a position below `size`; a negative one counts from the end.
intptr_t position(intptr_t index, intptr_t size);
void requireDepth(size_t levels);
// That IR in `context` may be given a new use of the value or block `used`.
void requireUsable(const Context& context, const Node& used, const char* what);

}  // namespace safe_mlir::core
