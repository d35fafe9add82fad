#include "profiles/mlir/forest.h"

#include <algorithm>
#include <utility>

namespace dangle {
namespace {

std::vector<NodeId>& list_for(Node& parent, Part part) {
  return part == Part::kValue ? parent.values : parent.children;
}

}  // namespace

NodeId Forest::add_root(int context) {
  const NodeId id = add(Part::kOperation, kNoNode);
  nodes_[id].context = context;
  return id;
}

NodeId Forest::add(Part part, NodeId parent) {
  if (static_cast<size_t>(size_) == nodes_.size()) nodes_.emplace_back();
  static const Node blank;
  const NodeId id = size_++;
  nodes_[id] = blank;
  nodes_[id].part = part;
  if (parent != kNoNode) {
    nodes_[id].context = nodes_[parent].context;
    link(id, parent, kNoNode);
  }
  return id;
}

NodeId Forest::plant(std::span<const ShapeNode> shape, int context) {
  const NodeId top = add_root(context);
  nodes_[top].opaque = shape.empty();
  for (size_t i = 0; i < shape.size(); ++i) {
    Node& node = nodes_[i == 0 ? top : add(shape[i].part, top + shape[i].parent)];
    node.name = shape[i].name;
    node.symbol = shape[i].symbol;
    for (const int operand : shape[i].operands) node.operands.push_back(top + operand);
    for (const int successor : shape[i].successors) node.successors.push_back(top + successor);
  }
  return top;
}

NodeId Forest::copy(NodeId original, NodeId parent, std::vector<NodeId>& copies) {
  const NodeId id = copies[original] = add(nodes_[original].part, parent);
  nodes_[id] = nodes_[original];
  nodes_[id].parent = parent;
  nodes_[id].fate = Fate::kAlive;
  nodes_[id].is_module = false;
  for (const auto list : {&Node::values, &Node::children})
    for (const NodeId child : std::exchange(nodes_[id].*list, {})) copy(child, id, copies);
  return id;
}

NodeId Forest::clone(NodeId original) {
  std::vector<NodeId> copies(size_, kNoNode);
  const NodeId top = copy(original, kNoNode, copies);
  for (NodeId id = top; id < size_; ++id)
    for (auto* references : {&nodes_[id].operands, &nodes_[id].successors})
      for (NodeId& target : *references)
        if (copies[target] != kNoNode) target = copies[target];
  return top;
}

void Forest::unlink(NodeId id) {
  Node& node = nodes_[id];
  if (node.parent != kNoNode) std::erase(list_for(nodes_[node.parent], node.part), id);
  node.parent = kNoNode;
}

void Forest::link(NodeId id, NodeId parent, NodeId before) {
  unlink(id);
  std::vector<NodeId>& siblings = list_for(nodes_[parent], nodes_[id].part);
  siblings.insert(std::ranges::find(siblings, before), id);
  nodes_[id].parent = parent;
  if (!is_destroyed(id)) nodes_[id].fate = Fate::kAlive;
}

void Forest::destroy(NodeId id, Fate fate) {
  for (NodeId inner = 0; inner < size_; ++inner)
    if (contains(id, inner) && !is_destroyed(inner)) nodes_[inner].fate = fate;
  unlink(id);
}

NodeId Forest::root(NodeId id) const {
  while (nodes_[id].parent != kNoNode) id = nodes_[id].parent;
  return id;
}

NodeId Forest::next_sibling(NodeId id) const {
  if (nodes_[id].parent == kNoNode) return kNoNode;
  const std::vector<NodeId>& siblings = nodes_[nodes_[id].parent].children;
  const auto at = std::ranges::find(siblings, id);
  return at == siblings.end() || at + 1 == siblings.end() ? kNoNode : at[1];
}

bool Forest::contains(NodeId outer, NodeId inner) const {
  while (inner != kNoNode && inner != outer) inner = nodes_[inner].parent;
  return inner != kNoNode;
}

bool Forest::is_destroyed(NodeId id) const {
  return nodes_[id].fate != Fate::kAlive && nodes_[id].fate < Fate::kModuleDropped;
}

std::vector<NodeId> Forest::users(NodeId value) const {
  std::vector<NodeId> found;
  for (NodeId id = 0; id < size_; ++id)
    if (!is_destroyed(id) && std::ranges::count(nodes_[id].operands, value)) found.push_back(id);
  return found;
}

std::vector<NodeId> Forest::walk(NodeId op, bool children_first) const {
  std::vector<NodeId> order;
  const auto visit = [&](const auto& again, NodeId id) -> void {
    const bool is_op = nodes_[id].part == Part::kOperation;
    if (is_op && !children_first) order.push_back(id);
    for (const NodeId child : nodes_[id].children) again(again, child);
    if (is_op && children_first) order.push_back(id);
  };
  visit(visit, op);
  return order;
}

std::vector<NodeId> Forest::outside_references(NodeId top) const {
  std::vector<NodeId> found;
  for (NodeId id = 0; id < size_; ++id)
    for (const auto* references : {&nodes_[id].operands, &nodes_[id].successors})
      for (const NodeId target : *references)
        if (contains(top, id) && !contains(top, target)) found.push_back(target);
  return found;
}

}  // namespace dangle
