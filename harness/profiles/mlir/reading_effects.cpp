// Effects that make new objects or handles, and leave existing IR as it is.
#include <algorithm>

#include "profiles/mlir/effects.h"

namespace dangle {
namespace {

void new_context(Call& call) {
  if (!call.commit) return;
  call.result.context = static_cast<int>(call.world.epochs.size());
  call.world.epochs.push_back(0);
}

void parse(Call& call) {
  if (!call.commit) return;
  const Choice* source = call.choice("source");
  call.result.node =
      call.forest.plant(source ? source->shape : std::span<const ShapeNode>(), call.result.context);
  call.forest[call.result.node].is_module = call.result.family == Family::kModule;
}

void new_module(Call& call) {
  if (!call.commit) return;
  const NodeId op = call.result.node = call.forest.add_root(call.result.context);
  call.forest[op].name = "builtin.module";
  call.forest[op].is_module = true;
  call.forest.add(Part::kBlock, call.forest.add(Part::kRegion, op));
}

void clone(Call& call) {
  if (call.commit) call.result.node = call.forest.clone(call.node(0));
}

void view(Call& call) {
  call.result.node = call.node(0);
  call.result.pins = call.operands[0]->pins;
}

// A list that may have noted its length and its items.
void view_values(Call& call) {
  call.result.node = call.node(0);
  call.result.pins = call.forest[call.node(0)].values;
}

// What a pass left is not known, so its parts come into being as the program finds them.
NodeId reveal(Call& call, NodeId parent, const Hop& hop, int index) {
  Forest& forest = call.forest;
  const bool is_child = hop.way == Hop::Way::kChild;
  if (index < 0 || (!is_child && hop.way != Hop::Way::kValue)) return kNoNode;
  if (!call.commit) return parent;
  const auto list = is_child ? &Node::children : &Node::values;
  const auto part = static_cast<Part>((static_cast<int>(forest[parent].part) + 1) % 3);
  while (at_index(forest[parent].*list, index) == kNoNode)
    forest[forest.add(is_child ? part : Part::kValue, parent)].opaque = true;
  return at_index(forest[parent].*list, index);
}

NodeId follow(Call& call) {
  constexpr std::array kLists = {&Node::children, &Node::values, &Node::operands,
                                 &Node::successors};
  NodeId at = call.node(0);
  for (const Hop& hop : call.path) {
    const int index = hop.index ? *hop.index : call.number("index");
    const Node& node = call.forest[at];
    if (hop.way == Hop::Way::kUp)
      at = node.parent;
    else if (node.opaque)
      at = reveal(call, at, hop, index);
    else
      at = at_index(node.*kLists[static_cast<int>(hop.way)], index);
    if (at == kNoNode) break;
  }
  return at;
}

void go(Call& call) {
  const NodeId found = call.result.node = follow(call);
  const bool wants_op = call.result.family == Family::kOperation;
  call.forecast.succeeds = found != kNoNode && (call.forest[found].opaque || !wants_op ||
                                                call.forest[found].part == Part::kOperation);
}

void iterate(Call& call) {
  const NodeId parent = call.result.node = follow(call);
  call.forecast.succeeds = parent != kNoNode;
  if (parent == kNoNode) return;
  if (const NodeId first = at_index(call.forest[parent].children, 0); first != kNoNode)
    call.result.pins = {first};
}

void iterate_uses(Call& call) {
  call.result.node = call.node(0);
  call.result.pins = call.forest.users(call.node(0));
}

// Builds differ in what a cursor or a table yields once the IR has changed under it.
void trust_unless_changed(Call& call) {
  if (call.commit && call.operands[0]->version != call.world.version) call.world.lost_track = true;
}

void next(Call& call) {
  std::vector<NodeId>& pins = call.operands[0]->pins;
  call.result.node = at_index(pins, 0);
  call.forecast.succeeds = !pins.empty();
  if (!pins.empty() && !call.forest.is_destroyed(pins[0]) &&
      call.forest[pins[0]].parent != call.node(0))
    call.suspect(Rank::kBadCall, "iterator whose next item was moved");
  trust_unless_changed(call);
  if (!call.commit || pins.empty()) return;
  pins[0] = call.forest.next_sibling(pins[0]);
  std::erase(pins, kNoNode);
}

void point_before(Call& call) {
  call.result.node = call.forest[call.node(0)].parent;
  call.result.pins = {call.node(0)};
  if (call.result.node == kNoNode && !call.forest.is_destroyed(call.node(0)))
    call.suspect(Rank::kBadCall, "InsertionPoint before an op that is in no block");
}

void symbol_table(Call& call) {
  const Forest& forest = call.forest;
  const Node& op = forest[call.result.node = call.node(0)];
  call.forecast.succeeds = op.name == "builtin.module";
  const NodeId region = at_index(op.children, 0);
  if (!call.forecast.succeeds || region == kNoNode) return;
  if (forest[region].children.empty() && !forest[region].opaque)
    call.suspect(Rank::kBadCall, "SymbolTable of a module that has no block");
  for (const NodeId block : forest[region].children)
    for (const NodeId child : forest[block].children)
      if (!forest[child].symbol.empty()) call.result.pins.push_back(child);
}

void look_up(Call& call) {
  const Choice* symbol = call.choice("symbol");
  for (const NodeId op : call.operands[0]->pins)
    if (symbol && call.forest[op].symbol == symbol->name) call.result.node = op;
  call.forecast.succeeds = call.result.node != kNoNode;
  trust_unless_changed(call);
}

void walk(Call& call) {
  const Choice* order = call.choice("order");
  const bool children_first = !order || order->name == "post";
  call.result.node = at_index(call.forest.walk(call.node(0), children_first), call.number("call"));
  call.forecast.succeeds = call.result.node != kNoNode;
}

void name(Call& call) {
  if (const std::string_view name = call.forest[call.node(0)].name; !name.empty())
    call.forecast.reading = name;
}

void count_children(Call& call) {
  const Node& node = call.forest[call.node(0)];
  if (!node.opaque) call.forecast.reading = static_cast<int64_t>(node.children.size());
}

// Live counts are known only once the program holds nothing that could add to them.
void count_live(Call& call) {
  const bool counts_contexts = call.operands.empty();
  if (std::ranges::none_of(call.world.handles, [&](const Handle& handle) {
        return handle.held && (counts_contexts || handle.family != Family::kContext);
      }))
    call.forecast.reading = int64_t{0};
}

constexpr Change kNone = Change::kNone;
constexpr std::array<Effect, 22> kReadingEffects = {{
    {"read", "", kNone, nothing},
    {"collect", "", kNone, nothing},
    {"exit", "", kNone, nothing},
    {"lend", "", kNone, nothing, Mark::kLend},
    {"new context", "", kNone, new_context},
    {"parse", "c", kNone, parse},
    {"new module", "*", kNone, new_module},
    {"clone", "o", kNone, clone},
    {"view", "n", kNone, view},
    {"view values", "n", kNone, view_values},
    {"go", "n", kNone, go},
    {"iterate", "n", kNone, iterate},
    {"iterate uses", "v", kNone, iterate_uses},
    {"next", "n", kNone, next},
    {"point before", "o", kNone, point_before},
    {"symbol table", "o", kNone, symbol_table},
    {"look up", "s", kNone, look_up},
    {"walk", "o", kNone, walk, Mark::kWalk},
    {"name", "o", kNone, name},
    {"count children", "n", kNone, count_children},
    {"count live", "c", kNone, count_live},
    {"count contexts", "", kNone, count_live},
}};

}  // namespace

std::span<const Effect> reading_effects() { return kReadingEffects; }

}  // namespace dangle
