#include "diagnose/ancestry.h"

#include <algorithm>
#include <deque>
#include <set>

namespace dangle {
namespace {

void add_ties(const Facts& facts, const SeenObject& holder, const std::vector<ObjectId>& targets,
              const std::string& entry, bool has_receiver, unsigned kept, Path& ties) {
  for (size_t at = 0; at < targets.size(); ++at)
    if (const SeenObject* target = facts.object(targets[at]); target && target != &holder)
      ties.push_back({&holder, target, entry, has_receiver && at == 0, (kept >> at & 1) != 0});
}

// A comparison or a look-up rarely keeps its argument, so such calls come last.
bool may_keep_argument(const SeenCall& call) {
  return call.result == 0 && !last_word(call.entry).starts_with("__");
}

Path ties_of(const Facts& facts, const SeenObject& holder, Tick until) {
  Path ties;
  // One such value may be passed to many calls, but it has no pointer that could dangle.
  if (holder.type == "str" || holder.type == "bytes" || holder.type == "dict") return ties;
  add_ties(facts, holder, holder.sources, holder.giver, holder.has_receiver, holder.kept_sources,
           ties);
  if (const SeenCall* call = facts.call(holder.made_in))
    add_ties(facts, holder, call->operands, call->entry, call->has_receiver, 0, ties);
  for (const bool likely : {true, false}) {
    for (const auto& [began, call] : facts.calls) {
      if (began > until || began == holder.given_in || !call.has_receiver ||
          began == facts.running || may_keep_argument(call) != likely ||
          !std::ranges::count(call.operands, holder.id))
        continue;
      const bool is_receiver = call.operands[0] == holder.id;
      add_ties(facts, holder, is_receiver ? call.operands : std::vector{call.operands[0]},
               call.entry, true, call.kept, ties);
    }
  }
  return ties;
}

}  // namespace

Path path_from(const Facts& facts, const SeenObject& from, Tick until,
               const std::function<bool(const SeenObject&)>& is_wanted) {
  std::set<ObjectId> seen{from.id};
  for (std::deque<Path> waiting(1); !waiting.empty(); waiting.pop_front()) {
    const Path& path = waiting.front();
    for (const Tie& tie : ties_of(facts, path.empty() ? from : *path.back().target, until)) {
      if (!seen.insert(tie.target->id).second) continue;
      Path longer = path;
      longer.push_back(tie);
      if (is_wanted(*tie.target)) return longer;
      waiting.push_back(std::move(longer));
    }
  }
  return {};
}

std::string giver_of(const Facts& facts, const SeenObject& object) {
  const SeenCall* maker = facts.call(object.made_in);
  return maker ? maker->entry : object.giver;
}

bool died_at_the_free(const Facts& facts, const SeenObject& object) {
  return facts.freed && object.last_call_before_death <= facts.freed->tick &&
         facts.freed->tick < object.died;
}

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace dangle
