#include "diagnose/race.h"

#include <algorithm>
#include <ranges>

namespace dangle {
namespace {

bool differ(unsigned thread, unsigned other) { return thread && other && thread != other; }

bool overlap(const SeenCall& one, const SeenCall& other) {
  const auto began_in_time = [](const SeenCall& call, const SeenCall& beside) {
    return !beside.ended || call.began < beside.ended;
  };
  return differ(one.thread, other.thread) && began_in_time(one, other) && began_in_time(other, one);
}

// The objects, and the owner of each. Two threads may well pass the same string or function.
std::vector<ObjectId> handles_among(const Facts& facts, const std::vector<ObjectId>& objects) {
  std::vector<ObjectId> handles;
  for (const ObjectId id : objects) {
    const SeenObject* object = facts.object(id);
    if (!object || !object->is_native) continue;
    handles.push_back(id);
    if (object->has_receiver) handles.push_back(object->sources[0]);
  }
  return handles;
}

bool share_a_handle(const Facts& facts, const std::vector<ObjectId>& some,
                    const std::vector<ObjectId>& others) {
  const std::vector<ObjectId> first = handles_among(facts, some);
  return std::ranges::find_first_of(first, handles_among(facts, others)) != first.end();
}

// One that has not ended may only be waiting for the call's lock.
const SeenCall* rival_of(const Facts& facts, const SeenCall& call) {
  const SeenCall* latest = nullptr;
  for (const SeenCall& other : facts.calls | std::views::values | std::views::reverse) {
    if (!overlap(call, other) || !share_a_handle(facts, call.operands, other.operands)) continue;
    if (other.ended && other.began > call.began) return &other;
    if (!latest) latest = &other;
  }
  return latest;
}

}  // namespace

std::optional<Race> find_race(const Facts& facts) {
  const SeenCall* failing = facts.failing_call();
  if (!facts.freed) {
    const SeenCall* rival = failing ? rival_of(facts, *failing) : nullptr;
    return rival ? std::optional(Race{failing, rival}) : std::nullopt;
  }
  const SeenCall* ender = facts.call(facts.freed->call);
  if (failing && differ(failing->thread, facts.freed->thread) &&
      (facts.freed->tick >= failing->began || (ender && overlap(*failing, *ender))))
    return Race{failing, ender};
  // Two calls that change an object at once can leave it pointing to what one of them freed.
  const SeenCall* rival = ender && ender->has_receiver ? rival_of(facts, *ender) : nullptr;
  const ObjectId broken =
      failing && failing->has_receiver ? failing->operands.front() : facts.dying;
  if (rival && broken == ender->operands.front()) return Race{rival, ender};
  return std::nullopt;
}

}  // namespace dangle
