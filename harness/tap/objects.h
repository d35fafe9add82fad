// The objects that have passed through an entry point: where each came from, and when it died.
// No reference to them is held.
#pragma once

#include <array>

#include "fence/python_lines.h"
#include "tap/moment.h"
#include "tap/python_api.h"

namespace tap {

// Keep in step with python/dangle/hook/dangle_tap.py.
enum TypeTrait : uint8_t {
  kHasInit = 1,        // Its instances need a native __init__,
  kHasInitMethod = 2,  // which is a method and not a slot.
  kHasNew = 4,         // It has a native __new__ of its own.
  kSharesNew = 8,      // Its __new__ is a framework's, which builds nothing.
  kIsNative = 16,
  kIsSubclass = 32,          // A Python class that derives from the named one.
  kLeftWeakReferences = 64,  // Of one instance: it died without clearing them.
};

struct TypeFacts {
  fence::Name name;
  uint8_t traits;
  uint16_t weak_list;  // Its offset in an instance, if the package's own code must empty it.
};

bool name_type(Object type, const char* name, int traits);  // False if it has a name already.
// Of the nearest named base, if there is one. With `may_ask`, Python may be called to name it.
TypeFacts facts_of_type(Object type, bool may_ask);
inline Object on_new_type = nullptr;

using ObjectId = uint32_t;  // 0: none.
constexpr size_t kMaxOperands = 6;

enum class Construction : uint8_t { kUnseen, kDone, kRaised };

struct Record {
  Object address;
  uintptr_t block;
  ObjectId id, next_in_bucket;
  uint32_t marks_of_next;                      // Those of its bucket, before it came.
  std::array<ObjectId, kMaxOperands> sources;  // The operands of the call that gave it.
  Tick given_in;
  Tick died, last_call_before_death;  // 0 while it lives.
  TypeFacts type;
  uint16_t size;
  uint16_t dependents;  // Records that have it as a source. It is kept for their sake.
  EntryId giver, returned_by, released_by;
  uint8_t kept_sources;  // A bit for each whose reference count that call raised.
  bool has_receiver;     // The first source.
  Construction construction;
};

// What is read off an object before the lock is taken, since reading it may fault.
struct Sighting {
  Sighting() = default;
  Sighting(Object object, bool may_ask);

  Object address = nullptr;
  uintptr_t block = 0;
  TypeFacts type{};
  uint16_t size = 0;
  int64_t references = 0;
};

inline Tick last_call_tick = 0;

// Callers of these four hold the lock.
Record& record_of(const Sighting& seen);  // A new one if there is none.
Record& new_record(const Sighting& seen);
void set_sources(Record& record, std::span<const ObjectId> sources);
Record* find_record(ObjectId id);  // Null if it has been forgotten.

std::span<const Record> all_records();  // Unused ones have no id.
void forget_objects();

// The living records hang in chains. Every free looks here, and most blocks have no record; so a
// bucket has a mark for each of its blocks, which spares reading the chain.
struct Bucket {
  ObjectId first;
  uint32_t marks;
};
constexpr int kBucketBits = 15;
inline constinit std::array<Bucket, 1 << kBucketBits> buckets{};
inline uint64_t hash_of(uintptr_t block) { return (block >> 4) * 0x9e3779b97f4a7c15; }
inline Bucket& bucket_of(uintptr_t block) { return buckets[hash_of(block) >> (64 - kBucketBits)]; }
inline uint32_t mark_of(uintptr_t block) { return 1U << (hash_of(block) >> 40 & 31); }
inline bool may_have_record(uintptr_t block) { return bucket_of(block).marks & mark_of(block); }

inline bool has_weak_lists = false;  // Some type has.
void look_at_weak_list(uintptr_t block);
// While the block can still be read.
inline void before_free(const void* block) {
  if (const auto address = reinterpret_cast<uintptr_t>(block);
      has_weak_lists && may_have_record(address))
    look_at_weak_list(address);
}

void note_death(uintptr_t block);
// For every block that may have held a Python object.
inline void note_free(const void* block) {
  if (const auto address = reinterpret_cast<uintptr_t>(block); may_have_record(address))
    note_death(address);
}

}  // namespace tap
