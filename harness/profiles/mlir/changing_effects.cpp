// Effects that edit or destroy IR or release its owner, and the ways each can go wrong.
#include <algorithm>

#include "profiles/mlir/effects.h"

namespace dangle {
namespace {

// Without a live map each object has its own idea of whether it owns the op.
constexpr std::string_view kTwins = "two objects for one detached op";

void check_contexts(Call& call, NodeId moved, NodeId home) {
  if (call.forest[moved].context != call.forest[home].context)
    call.suspect(Rank::kDamage, "IR moved to another Context");
}

// A block, and the operation in it to go before.
struct Place {
  NodeId block, before = kNoNode;
};

Place place_of(Call& call, const Handle& point) {
  const NodeId before = at_index(point.pins, 0);
  if (before != kNoNode && !call.forest.is_destroyed(before) &&
      call.forest[before].parent != point.node) {
    call.suspect(Rank::kDamage, "InsertionPoint whose op was moved");
    if (call.commit) call.world.lost_track = true;
  }
  return {point.node, before};
}

void put(Call& call, NodeId op, Place place) {
  Forest& forest = call.forest;
  const bool into_itself = forest.contains(op, place.block);
  if (into_itself)
    call.suspect(Rank::kDamage, "op put inside itself");
  else if (forest[op].is_module)
    call.suspect(Rank::kDamage, "Module's own op put in a block");
  check_contexts(call, op, place.block);
  for (const Handle* operand : call.operands)
    if (operand->node == op && operand->took_ownership && forest[op].parent != kNoNode)
      call.suspect(Rank::kDamage, kTwins);
  if (!call.commit) return;
  for (const Handle* operand : call.operands)
    for (Handle& handle : call.world.handles)
      if (operand->node == op && handle.object == operand->object) handle.took_ownership = false;
  if (into_itself || forest[op].is_module)
    call.world.lost_track = true;
  else if (place.before != op)
    forest.link(op, place.block, place.before);
}

void create(Call& call) {
  const Handle* point = call.operand_of(Family::kInsertionPoint);
  const Place place = point ? place_of(call, *point) : Place{kNoNode};
  if (!call.commit) return;
  Forest& forest = call.forest;
  const NodeId op = call.result.node = forest.add_root(call.result.context);
  forest.add(Part::kRegion, op);
  for (const Handle* operand : call.operands) {
    if (operand->family == Family::kType) forest.add(Part::kValue, op);
    if (operand->family == Family::kValue) forest[op].operands.push_back(operand->node);
    if (operand->family == Family::kBlock) forest[op].successors.push_back(operand->node);
  }
  if (point) forest.link(op, place.block, place.before);
}

void append(Call& call) { put(call, call.node(1), {call.node(0)}); }

void insert(Call& call) {
  call.forecast.succeeds = call.forest[call.node(1)].parent == kNoNode;
  put(call, call.node(1), place_of(call, *call.operands[0]));
}

void move(Call& call) {
  const Forest& forest = call.forest;
  const NodeId op = call.node(0), anchor = call.node(1);
  if (forest[op].parent == kNoNode)
    call.suspect(Rank::kBadCall, "move of an op that is in no block");
  if (forest[anchor].parent == kNoNode) {
    if (forest[op].parent != kNoNode)
      call.suspect(Rank::kBadCall, "move beside an op that is in no block");
    if (call.commit) call.world.lost_track = true;
    return;
  }
  const Choice* side = call.choice("side");
  const bool after = side && side->name == "after";
  put(call, op, {forest[anchor].parent, after ? forest.next_sibling(anchor) : anchor});
}

void detach(Call& call) {
  const Node& op = call.forest[call.node(0)];
  if (op.is_module)
    call.suspect(Rank::kBadCall, "detach of a Module's own op");
  else if (op.parent == kNoNode)
    call.suspect(Rank::kBadCall, kTwins);
  if (!call.commit) return;
  call.forest.unlink(call.node(0));
  call.operands[0]->took_ownership = true;
}

void destroy(Call& call, NodeId op, Fate fate) {
  if (call.forest[op].is_module)
    call.suspect(Rank::kDamage, "erase of a Module's own op");
  else if (call.forest[op].opaque || call.world.is_used_from_outside(op))
    call.suspect(Rank::kDamage, "erase of an op that is still used");
  if (call.commit) call.forest.destroy(op, fate);
}

void erase(Call& call) { destroy(call, call.node(0), Fate::kErased); }

void erase_symbol(Call& call) {
  std::vector<NodeId>& symbols = call.operands[0]->pins;
  const NodeId op = call.node(1);
  if (!std::ranges::count(symbols, op))
    call.suspect(Rank::kBadCall, "SymbolTable.erase of an op that is not in the table");
  destroy(call, op, Fate::kSymbolErased);
  if (call.commit) std::erase(symbols, op);
}

void insert_symbol(Call& call) {
  const Forest& forest = call.forest;
  const NodeId op = call.node(1);
  const NodeId region = at_index(forest[call.node(0)].children, 0);
  const NodeId block = region == kNoNode ? kNoNode : at_index(forest[region].children, 0);
  call.forecast.succeeds = block != kNoNode && !forest[op].symbol.empty();
  if (!call.forecast.succeeds) return;
  if (forest[op].parent == kNoNode) {
    call.suspect(Rank::kDamage, "detached op given to SymbolTable.insert");
    put(call, op, {block});
  } else if (forest[op].parent != block) {
    call.suspect(Rank::kDamage, "SymbolTable.insert of an op in another block");
  }
  if (!call.commit) return;
  call.operands[0]->pins.push_back(op);
  call.world.lost_track = true;  // It may rename the op, and it keeps a terminator last.
}

void add_block(Call& call) {
  const bool beside = call.operands[0]->family == Family::kBlock;
  const NodeId region = beside ? call.forest[call.node(0)].parent : call.node(0);
  if (!call.commit || region == kNoNode) return;
  Forest& forest = call.forest;
  const Choice* side = call.choice("side");
  const bool first = side && side->name == "before";
  NodeId before = first ? at_index(forest[region].children, 0) : kNoNode;
  if (beside) before = first ? call.node(0) : forest.next_sibling(call.node(0));
  call.result.node = forest.add(Part::kBlock, kNoNode);
  forest[call.result.node].context = forest[region].context;
  forest.link(call.result.node, region, before);
}

void move_block(Call& call) {
  const NodeId block = call.node(0), region = call.node(1);
  const bool into_itself = call.forest.contains(block, region);
  const NodeId from = call.forest[block].parent;
  const NodeId owner = from == kNoNode ? kNoNode : call.forest[from].parent;
  if (into_itself)
    call.suspect(Rank::kDamage, "block put inside itself");
  else if (owner != kNoNode && call.forest[owner].name == "builtin.module" && from != region)
    call.suspect(Rank::kDamage, "body taken from a module");
  else if (from != region)
    call.suspect(Rank::kUnusual, "block moved to another region");
  check_contexts(call, block, region);
  if (!call.commit) return;
  if (into_itself)
    call.world.lost_track = true;
  else
    call.forest.link(block, region, kNoNode);
}

void add_argument(Call& call) {
  if (call.commit) call.result.node = call.forest.add(Part::kValue, call.node(0));
}

// Moves an op into a new Module, or a block into a new op, and gives that new owner.
void rehome(Call& call) {
  Forest& forest = call.forest;
  const NodeId moved = call.node(0), from = forest[moved].parent;
  const bool is_op = call.operands[0]->family != Family::kBlock;
  const NodeId owner = from == kNoNode ? kNoNode : forest[from].parent;
  if (forest[moved].is_module)
    call.suspect(Rank::kDamage, "Module's own op put in a block");
  else if (!is_op && owner != kNoNode && forest[owner].name == "builtin.module")
    call.suspect(Rank::kDamage, "body taken from a module");
  else if (!is_op)
    call.suspect(Rank::kUnusual, "block moved to another region");
  if (!call.commit) return;
  const NodeId home = call.result.node = forest.add_root(call.result.context);
  const NodeId region = forest.add(Part::kRegion, home);
  if (!is_op) return forest.link(moved, region, kNoNode);
  forest[home].name = "builtin.module";
  forest[home].is_module = true;
  put(call, moved, {forest.add(Part::kBlock, region)});
}

void erase_argument(Call& call) {
  const Node& given = call.forest[call.node(0)];
  const bool is_value = call.operands[0]->family == Family::kValue;
  const NodeId value = is_value ? call.node(0) : at_index(given.values, call.number("index"));
  call.forecast.succeeds =
      is_value ? given.parent != kNoNode && call.forest[given.parent].part == Part::kBlock
               : call.number("index") >= 0;
  if (!call.forecast.succeeds) return;
  if (value == kNoNode)
    call.suspect(Rank::kDamage, "erase_argument out of range");
  else if (call.world.is_used_from_outside(value))
    call.suspect(Rank::kDamage, "erase of an argument that is still used");
  if (call.commit && value != kNoNode) call.forest.destroy(value, Fate::kArgumentErased);
}

void set_reference(Call& call) {
  const bool is_value = call.operands[1]->family == Family::kValue;
  Node& op = call.forest[call.node(0)];
  std::vector<NodeId>& references = is_value ? op.operands : op.successors;
  const int index = call.number("index");
  if (at_index(references, index) == kNoNode)
    call.suspect(Rank::kDamage,
                 is_value ? "operand assigned out of range" : "successor assigned out of range");
  else if (call.commit)
    references[index < 0 ? references.size() + index : index] = call.node(1);
}

void replace_uses(Call& call) {
  if (call.node(0) == call.node(1)) call.suspect(Rank::kBadCall, "value replaced with itself");
  if (!call.commit) return;
  for (const NodeId user : call.forest.users(call.node(0)))
    std::ranges::replace(call.forest[user].operands, call.node(0), call.node(1));
}

// Any pass may free anything under its anchor.
void run_pass(Call& call) {
  Forest& forest = call.forest;
  const NodeId anchor = call.result.node = call.node(0);
  const Handle* manager = call.operand_of(Family::kPassManager);
  if (manager && manager->context != forest[anchor].context &&
      call.world.holds_context(manager->context))
    call.suspect(Rank::kDamage, "pass run on IR of another Context");
  for (const NodeId region : forest[anchor].children)
    if (call.world.is_used_from_outside(region))
      call.suspect(Rank::kDamage, "pass run on IR that is used from outside");
  if (!call.commit) return;
  for (const NodeId region : std::vector(forest[anchor].children)) {
    // References that cross its border may well have survived, in both directions.
    const NodeId unknown = forest.add(Part::kRegion, anchor);
    forest[unknown].opaque = true;
    forest[unknown].operands = forest.outside_references(region);
    for (NodeId user = 0; user < forest.size(); ++user)
      for (auto* references : {&forest[user].operands, &forest[user].successors})
        for (NodeId& target : *references)
          if (forest.contains(region, target) && !forest.contains(region, user)) {
            target = unknown;
            call.world.lost_track = true;
          }
    forest.destroy(region, Fate::kPassRun);
  }
}

// It calls back for each op, children first.
void run_named_pass(Call& call) {
  const NodeId visited = at_index(call.forest.walk(call.node(0), true), call.number("call"));
  run_pass(call);
  call.result.node = visited;
}

void clear(Call& call) {
  if (!call.commit) return;
  const int context = call.operands[0]->context;
  if (context >= 0) ++call.world.epochs[context];
  // A context that a discovered action gave may be any, so what was cleared is then unknown.
  if (context < 0 || std::ranges::any_of(
                         call.world.handles,
                         [](const Handle& handle) {
                           return handle.held && handle.context < 0 && handle.node != kNoNode;
                         }))
    call.world.lost_track = true;
}

void drop(Call& call) {
  Handle& handle = *call.operands[0];
  const NodeId root = handle.node;
  if (call.commit) handle.held = false;
  if (handle.took_ownership && std::ranges::any_of(call.world.handles, [&](const Handle& other) {
        return other.node == root && other.family == Family::kOperation &&
               other.object != handle.object;
      }))
    call.suspect(Rank::kDamage, kTwins);
  if (root == kNoNode || call.forest[root].parent != kNoNode || call.forest.is_destroyed(root))
    return;
  const bool is_module = call.forest[root].is_module;
  if (handle.family != (is_module ? Family::kModule : Family::kOperation) ||
      call.world.holds_owner(root, &handle))
    return;
  if (call.world.is_used_from_outside(root))
    call.suspect(Rank::kDamage, "drop of IR that other IR still uses");
  if (call.commit) call.forest[root].fate = is_module ? Fate::kModuleDropped : Fate::kOwnerDropped;
}

void unknown(Call& call) {
  if (call.commit) call.world.lost_track = true;
}

constexpr Change kEdits = Change::kEdits, kDestroys = Change::kDestroys;
constexpr std::array<Effect, 21> kChangingEffects = {{
    {"create", "*", kEdits, create, Mark::kCreate},
    {"append", "bo", kEdits, append},
    {"insert", "po", kEdits, insert},
    {"move", "oo", kEdits, move},
    {"detach", "o", kEdits, detach},
    {"erase", "o", kDestroys, erase},
    {"erase symbol", "so", kDestroys, erase_symbol, Mark::kEraseSymbol},
    {"insert symbol", "so", kEdits, insert_symbol},
    {"add block", "n", kEdits, add_block},
    {"move block", "br", kEdits, move_block},
    {"rehome", "n", kEdits, rehome},
    {"add argument", "b", kEdits, add_argument},
    {"erase argument", "n", kDestroys, erase_argument},
    {"set reference", "on", kEdits, set_reference},
    {"replace uses", "vv", kEdits, replace_uses},
    {"pass", "o", kDestroys, run_pass, Mark::kPass},
    {"named pass", "o", kDestroys, run_named_pass, Mark::kNamedPass},
    {"clear", "c", Change::kNone, clear},
    {"drop", "*", Change::kNone, drop},
    {"edit", "", kEdits, nothing},
    {"unknown", "", kEdits, unknown, Mark::kUnknown},
}};

}  // namespace

std::span<const Effect> changing_effects() { return kChangingEffects; }

}  // namespace dangle
