#include "profiles/mlir/world.h"

#include <algorithm>

namespace dangle {

Fate World::fate_of(const Handle& handle) const {
  if (handle.node != kNoNode && forest.is_destroyed(handle.node)) return forest[handle.node].fate;
  for (const NodeId pin : handle.pins)
    if (forest.is_destroyed(pin)) return forest[pin].fate;
  if (handle.expired) return Fate::kCallbackReturned;
  if (handle.context < 0) return Fate::kAlive;
  if (points_into_ir(handle.family) && handle.node != kNoNode) {
    if (handle.epoch != epochs[handle.context]) return Fate::kMapCleared;
    if (const Fate fate = forest[forest.root(handle.node)].fate; fate != Fate::kAlive) return fate;
  }
  return holds_context(handle.context) ? Fate::kAlive : Fate::kContextDropped;
}

bool World::holds_context(int context) const {
  return std::ranges::any_of(handles, [&](const Handle& handle) {
    return handle.held && handle.family == Family::kContext && handle.context == context;
  });
}

bool World::holds_owner(NodeId root, const Handle* apart_from) const {
  const Family owner = forest[root].is_module ? Family::kModule : Family::kOperation;
  return std::ranges::any_of(handles, [&](const Handle& handle) {
    return handle.held && &handle != apart_from && handle.family == owner && handle.node == root;
  });
}

bool World::is_used_from_outside(NodeId top) const {
  const auto inside = [&](NodeId target) { return forest.contains(top, target); };
  for (NodeId user = 0; user < forest.size(); ++user) {
    const Node& node = forest[user];
    if (std::ranges::none_of(node.operands, inside) &&
        std::ranges::none_of(node.successors, inside))
      continue;
    if (forest.is_destroyed(user) || inside(user)) continue;
    const NodeId root = forest.root(user);
    // A handle may keep alive the one that it was made from.
    const auto keeps_tree = [&](const Handle& held) {
      for (const Handle* handle = &held; held.held; handle = &handles[handle->source]) {
        if (handle->node != kNoNode && forest.root(handle->node) == root) return true;
        if (handle->node == kNoNode || handle->source == kNoVar) break;
      }
      return false;
    };
    if (std::ranges::any_of(handles, keeps_tree)) return true;
  }
  return false;
}

}  // namespace dangle
