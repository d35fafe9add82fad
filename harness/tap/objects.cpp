#include "tap/objects.h"

#include <algorithm>

#include "fence/basics.h"
#include "fence/report.h"
#include "tap/observer.h"

namespace tap {
namespace {

using fence::Locked;

// A type may die and leave its address to another, which these two fields then give away.
struct TypeEntry {
  Object type, base;
  const char* own_name;
  TypeFacts facts;
  bool was_offered;

  bool is_for(Object other) const {
    return type == other && own_name == type_field(other, kTypeName) &&
           base == type_field(other, kTypeBase);
  }
};
std::array<TypeEntry, 1 << 15> named_types;
size_t named_count = 0;
std::array<TypeEntry, 1 << 12> recent_types;

TypeEntry& named_entry(Object type) {
  size_t at = fence::mix(reinterpret_cast<uintptr_t>(type)) >> 49;
  while (named_types[at].type && named_types[at].type != type) at = (at + 1) % named_types.size();
  return named_types[at];
}

TypeEntry& recent_entry(Object type) {
  return recent_types[fence::mix(reinterpret_cast<uintptr_t>(type)) >> 52];
}

bool may_be_a_bindings(Object type) {
  return type_field(type, kDealloc) != api.python_dealloc &&
         fence::module_at(reinterpret_cast<uintptr_t>(type)).path != fence::python_module().path;
}

TypeFacts look_up_type(Object type) {
  for (Object base = type; base; base = type_field(base, kTypeBase)) {
    const TypeEntry& entry = named_entry(base);
    if (entry.is_for(base))
      return {entry.facts.name,
              static_cast<uint8_t>(entry.facts.traits | (base == type ? 0 : kIsSubclass)),
              entry.facts.weak_list};
  }
  return {fence::keep_name(type_field(type, kTypeName))};
}

// An id is a place, and above it the number of times that the place has been used.
constexpr ObjectId kPlaces = 1 << 17;
constexpr int kMostSkipped = 64;
std::array<Record, kPlaces> records;
size_t next_place = 0, places_used = 0;

void unlink(const Record& record) {
  Bucket& bucket = bucket_of(record.block);
  if (bucket.first == record.id) {  // Mostly so: the youngest dies first.
    bucket = {record.next_in_bucket, record.next_in_bucket ? record.marks_of_next : 0};
    return;
  }
  ObjectId* link = &bucket.first;
  while (*link && *link != record.id) link = &records[*link % kPlaces].next_in_bucket;
  if (*link) *link = record.next_in_bucket;
}

Record* living_at(uintptr_t block) {
  if (!may_have_record(block)) return nullptr;
  for (ObjectId id = bucket_of(block).first; id; id = records[id % kPlaces].next_in_bucket)
    if (records[id % kPlaces].block == block) return &records[id % kPlaces];
  return nullptr;
}

Record& free_place() {
  for (int skipped = 0;; ++skipped) {
    Record& record = records[next_place];
    places_used = std::max(places_used, next_place + 1);
    next_place = (next_place + 1) % kPlaces;
    __builtin_prefetch(&records[(next_place + 4) % kPlaces]);
    if (record.id && (!record.died || record.dependents) && skipped < kMostSkipped) continue;
    if (record.id && !record.died) unlink(record);
    set_sources(record, {});
    return record;
  }
}

}  // namespace

bool name_type(Object type, const char* name, int traits) {
  TypeEntry& entry = named_entry(type);
  if (entry.is_for(type) || named_count++ > named_types.size() / 2) return false;
  const auto offset = type_field<ssize_t>(type, kWeakListOffset);
  const uint16_t weak_list =
      offset > 0 && offset <= UINT16_MAX && !(traits & kSharesNew) ? offset : 0;
  has_weak_lists = has_weak_lists || weak_list;
  entry = {type,
           type_field(type, kTypeBase),
           type_field(type, kTypeName),
           {fence::keep_name(name), static_cast<uint8_t>(traits | kIsNative), weak_list}};
  recent_entry(type) = {};
  return true;
}

TypeFacts facts_of_type(Object type, bool may_ask) {
  TypeEntry& recent = recent_entry(type);
  if (recent.is_for(type) && (recent.was_offered || !may_ask)) return recent.facts;
  if (may_ask && !is_exiting && !named_entry(type).is_for(type) && may_be_a_bindings(type))
    notify(on_new_type, {&type, 1});
  const TypeFacts facts = look_up_type(type);
  recent = {type, type_field(type, kTypeBase), type_field(type, kTypeName), facts, may_ask};
  return facts;
}

Sighting::Sighting(Object object, bool may_ask)
    : address(object),
      block(block_of(object)),
      type(facts_of_type(type_of(object), may_ask)),
      size(std::min<size_t>(type_field<size_t>(type_of(object), kBasicSize), UINT16_MAX)),
      references(references_to(object)) {}

Record* find_record(ObjectId id) {
  return id && records[id % kPlaces].id == id ? &records[id % kPlaces] : nullptr;
}

void set_sources(Record& record, std::span<const ObjectId> sources) {
  for (const ObjectId id : record.sources)
    if (Record* source = find_record(id); source && source->dependents) --source->dependents;
  record.sources = {};
  std::ranges::copy(sources, record.sources.begin());
  for (const ObjectId id : sources)
    if (Record* source = find_record(id); source && source->dependents < UINT16_MAX)
      ++source->dependents;
}

Record& new_record(const Sighting& seen) {
  // An object that went to a free list was never seen to die.
  if (Record* earlier = living_at(seen.block)) {
    unlink(*earlier);
    tell_observer_of_death(earlier->address);
    earlier->died = earlier->last_call_before_death = 1;
  }
  Record& record = free_place();
  const ObjectId id = std::max<ObjectId>(record.id + kPlaces, kPlaces) / kPlaces * kPlaces +
                      static_cast<ObjectId>(&record - records.data());
  Bucket& bucket = bucket_of(seen.block);
  record = {.address = seen.address,
            .block = seen.block,
            .id = id,
            .next_in_bucket = bucket.first,
            .marks_of_next = bucket.marks,
            .type = seen.type,
            .size = seen.size};
  bucket = {id, bucket.marks | mark_of(seen.block)};
  return record;
}

Record& record_of(const Sighting& seen) {
  Record* record = living_at(seen.block);
  return record ? *record : new_record(seen);
}

void look_at_weak_list(uintptr_t block) {
  const Locked locked;
  Record* record = living_at(block);
  if (record && record->type.weak_list && field(record->address, record->type.weak_list))
    record->type.traits |= kLeftWeakReferences;
}

void note_death(uintptr_t block) {
  const Locked locked;
  Record* record = living_at(block);
  if (!record) return;
  unlink(*record);
  tell_observer_of_death(record->address);
  record->died = ++ticks;
  record->last_call_before_death = last_call_tick;
}

std::span<const Record> all_records() { return {records.data(), places_used}; }

void forget_objects() {
  const Locked locked;
  for (Record& record : std::span(records).first(places_used)) {
    bucket_of(record.block) = {};
    record = {};
  }
  next_place = places_used = 0;
}

}  // namespace tap
