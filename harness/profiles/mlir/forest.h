// The model's picture of the IR: trees of operations, regions, blocks and values.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "program/catalogue.h"

namespace dangle {

// What became of the object behind a handle. Where several apply, the first one counts.
enum class Fate : uint8_t {
  kAlive,
  kErased,
  kSymbolErased,
  kArgumentErased,
  kPassRun,
  kMapCleared,
  kCallbackReturned,
  kModuleDropped,  // From here on the program destroyed nothing; it only let go of an owner.
  kOwnerDropped,
  kContextDropped,
};
constexpr size_t kFates = 10;

using NodeId = int;
constexpr NodeId kNoNode = -1;

struct Node {
  Part part = Part::kOperation;
  NodeId parent = kNoNode;
  std::vector<NodeId> children;  // Regions, blocks or operations.
  std::vector<NodeId> values;    // Results or arguments.
  std::vector<NodeId> operands, successors;
  std::string_view name, symbol;
  Fate fate = Fate::kAlive;  // How it was destroyed or, for a root, lost its owner.
  bool is_module = false;    // A Module owns it.
  bool opaque = false;       // A pass made it, so its content is unknown.
  int context = -1;
};

// A destroyed node keeps its links, so that handles to it still lead somewhere.
class Forest {
 public:
  void clear() { size_ = 0; }
  NodeId size() const { return size_; }
  Node& operator[](NodeId id) { return nodes_[id]; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  NodeId add_root(int context);
  NodeId add(Part part, NodeId parent);  // As the last of its kind.
  NodeId plant(std::span<const ShapeNode> shape, int context);
  NodeId clone(NodeId original);

  void unlink(NodeId id);
  void link(NodeId id, NodeId parent, NodeId before);  // At the end if `before` is kNoNode.
  void destroy(NodeId id, Fate fate);

  NodeId root(NodeId id) const;
  NodeId next_sibling(NodeId id) const;
  bool contains(NodeId outer, NodeId inner) const;
  bool is_destroyed(NodeId id) const;
  std::vector<NodeId> users(NodeId value) const;
  std::vector<NodeId> walk(NodeId op, bool children_first) const;

  // What the operations under `top` refer to that is not under it.
  std::vector<NodeId> outside_references(NodeId top) const;

 private:
  NodeId copy(NodeId original, NodeId parent, std::vector<NodeId>& copies);

  std::vector<Node> nodes_;  // Those past size_ are kept for their capacity.
  NodeId size_ = 0;
};

}  // namespace dangle
