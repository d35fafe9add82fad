#include "tap/facts.h"

#include <cstdio>

#include "fence/hook.h"
#include "tap/calls.h"
#include "tap/entries.h"
#include "tap/pointers.h"

namespace tap {
namespace {

using fence::Block;
using fence::text_of;

constexpr size_t kLatestCalls = 64, kMostCalls = 160, kMostObjects = 320;
constexpr size_t kMostSearched = 20000, kMostPointing = 12;
constexpr int kDeepest = 3;

// What is worth telling. Static, because a report may be written on a small signal stack.
template <typename T, size_t kMost>
struct Chosen {
  std::array<const T*, kMost> items;
  size_t count;

  bool has(const T* item) const { return std::ranges::count(all(), item) > 0; }
  void add(const T* item) {
    if (item && count < kMost && !has(item)) items[count++] = item;
  }
  std::span<const T* const> all() const { return {items.data(), count}; }
};
Chosen<Record, kMostObjects> objects;
Chosen<Call, kMostCalls> calls;

const char* name_of(EntryId entry) { return text_of(entries[entry].name); }

bool holds(const Block& block, uintptr_t address) { return address - block.start < block.size; }

// 0 if it does not point to memory that went when `freed` did; 1 if it does itself, or through what
// was made along with it; 2 if through older memory.
int distance_to(const Record& record, const Block& freed) {
  if (record.died || !freed.start) return 0;
  const Moment end = freed.freed.moment;
  const auto went_too = [&](const Block& block) {
    const Moment its = block.freed.moment;
    return !block.live &&
           (block.start == freed.start || (end.call ? its.call == end.call : its.tick == end.tick));
  };
  for (const int distance : {1, 2}) {
    bool found = false;
    fence::read_or_give_up([&] {
      follow_pointers(record.address, record.size, kDeepest, [&](const Block& block, int) {
        found = found || went_too(block);
        return !found && (distance == 2 || block.allocated.moment.tick + 1 >= record.given_in);
      });
    });
    if (found) return distance;
  }
  return 0;
}

void add_call(const Call& call) {
  calls.add(&call);
  for (const ObjectId id : call.operands) objects.add(find_record(id));
  objects.add(find_record(call.result));
}

const Call* call_that_began(Tick began) {
  for (size_t distance = 0; began && distance < remembered_calls(); ++distance)
    if (call_back(distance).began == began) return &call_back(distance);
  return nullptr;
}

// An object that went to a callback, or into an exception, was the result of no call.
Moment birth_of(const Record& record) {
  return record.giver ? Moment{} : fence::block_holding(record.block).allocated.moment;
}

void add_ancestors(size_t first) {
  for (size_t at = first; at < objects.count; ++at) {
    const Record& record = *objects.items[at];
    for (const ObjectId id : record.sources) objects.add(find_record(id));
    if (const Call* call = call_that_began(birth_of(record).call)) add_call(*call);
  }
}

// The latest instance whose last reference has gone, but not yet its memory.
const Record* being_destroyed() {
  const Record* found = nullptr;
  for (const Record& record : all_records())
    if (record.id && !record.died && record.type.traits & kIsNative)
      fence::read_or_give_up([&] { found = references_to(record.address) == 0 ? &record : found; });
  return found;
}

void choose(const Block& block, bool is_freed) {
  objects.count = calls.count = 0;
  for (const Call* call = call_that_began(running.call); call; call = call_that_began(call->outer))
    add_call(*call);
  const Moment end = block.freed.moment;
  if (const Call* call = is_freed ? call_that_began(end.call) : nullptr) add_call(*call);
  size_t searched = 0, pointing = 0;
  for (const Record& record : all_records()) {
    if (!record.id || !is_freed) continue;
    if (holds(block, record.block) ||
        (record.last_call_before_death <= end.tick && end.tick < record.died &&
         record.died - end.tick <= kMostPointing))
      objects.add(&record);
    if (!record.died && record.given_in <= end.tick && pointing < kMostPointing &&
        ++searched < kMostSearched && distance_to(record, block)) {
      objects.add(&record);
      ++pointing;
    }
  }
  add_ancestors(0);
  // What those objects were given later, and who was given them.
  const size_t involved = objects.count;
  for (size_t distance = 0; distance < remembered_calls(); ++distance) {
    const Call& call = call_back(distance);
    const auto is_involved = [&](ObjectId id) {
      return id && std::ranges::count(objects.all().first(involved), find_record(id)) > 0;
    };
    if (distance < kLatestCalls || call.was_refused ||
        (call.count > 1 && calls.count < kMostCalls && is_involved(call.operands[0])))
      add_call(call);
  }
  add_ancestors(involved);
}

template <typename... Values>
void write_line(fence::Report& report, const char* key, const char* format, Values... values) {
  static std::array<char, 1400> line;
  std::snprintf(line.data(), line.size(), format, values...);
  report.text(key, line.data());
}

void write_object(fence::Report& report, const Record& record, const Block& block) {
  const auto& from = record.sources;
  const Moment birth = birth_of(record);
  write_line(report, "object", "%u %u %u %u %u %d %d %d %d %d %u %u %u %u %u %u %u\t%s\t%s\t%s\t%s",
             record.id, record.given_in, birth.call, record.died, record.last_call_before_death,
             record.type.traits, static_cast<int>(record.construction), record.has_receiver,
             block.start && holds(block, record.block), block.live ? 0 : distance_to(record, block),
             record.kept_sources, from[0], from[1], from[2], from[3], from[4], from[5],
             text_of(record.type.name), name_of(record.giver), name_of(record.returned_by),
             name_of(record.released_by));
}

void write_call(fence::Report& report, const Call& call) {
  const auto& with = call.operands;
  write_line(report, "call", "%u %u %u %d %d %d %d %u %u %u %u %u %u %u %u %u %u %u\t%s",
             call.began, call.ended, call.outer, static_cast<int>(entries[call.entry].purpose),
             call.has_receiver           ? 1
             : entries[call.entry].owner ? 2
                                         : 0,
             call.raised, call.was_refused, call.given, call.largest, call.result, call.kept,
             with[0], with[1], with[2], with[3], with[4], with[5], call.thread,
             name_of(call.entry));
}

// Before Python 3.12, None, True and False can lose their last reference.
void write_drained(fence::Report& report) {
  for (const auto& [object, name] :
       {std::pair{api.none, "None"}, {api.yes, "True"}, {api.no, "False"}}) {
    const Entry* worst =
        std::ranges::max_element(entries.data(), &entries[0] + entry_count, {}, &Entry::unpaid);
    if (references_to(object) != 0 || worst->unpaid == 0) continue;
    write_line(report, "drained", "\t%s\t%s", name, text_of(worst->name));
    report.site("freed", worst->last_unpaid);
  }
}

}  // namespace

void write_facts(fence::Report& report, const Block& block) {
  if (!on_new_type) return;
  const Moment end = block.freed.moment;
  const bool is_freed = !block.live && (block.start || end.tick);
  if (is_freed)
    write_line(report, "freed", "%u %u %zu %u %u\t%s", end.tick, end.call, block.size,
               block.allocated.moment.call, end.thread, name_of(end.entry));
  choose(block, is_freed);
  const Record* dying = is_in_native_call() && running.call ? nullptr : being_destroyed();
  objects.add(dying);
  add_ancestors(dying ? objects.count - 1 : objects.count);
  write_line(report, "running", "%u %d %u", running.call, is_in_native_call(),
             dying ? dying->id : 0);
  for (const Call* call : calls.all()) write_call(report, *call);
  for (const Record* record : objects.all()) write_object(report, *record, block);
  write_drained(report);
}

}  // namespace tap

void dangle_hook_report(const char* kind, const char* detail) {
  fence::Report report;
  report.text("kind", kind);
  report.text("detail", detail);
  report.number("check", 1);
  tap::write_facts(report, {});
}
