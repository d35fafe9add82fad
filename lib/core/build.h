// The ways that new trees come to exist. Each returns the node of the root.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/node.h"

namespace safe_mlir::core {

struct OperationSpec {
  std::string name;
  MlirLocation location;
  std::vector<MlirType> results;
  std::vector<NodeRef> operands;
  std::map<std::string, MlirAttribute> attributes;
  std::vector<NodeRef> successors;
  size_t regions = 0;
};

NodeRef createOperation(Context& context, const OperationSpec& spec);
NodeRef createModule(Context& context, MlirLocation location);
NodeRef clone(Node& op);

// These throw Failure if the text does not parse or verify. The first two also take bytecode.
NodeRef parseModule(Context& context, const std::string& text);
NodeRef parseOperation(Context& context, const std::string& text, const std::string& sourceName);
MlirType parseType(Context& context, const std::string& text);
MlirAttribute parseAttribute(Context& context, const std::string& text);

// Throws std::invalid_argument if MLIR cannot store an attribute under `name`.
MlirNamedAttribute namedAttribute(Context& context, std::string_view name, MlirAttribute attribute);

}  // namespace safe_mlir::core
