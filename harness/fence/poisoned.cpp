#include "fence/poisoned.h"

#include <algorithm>
#include <array>

#include "fence/packed.h"
#include "fence/report.h"
#include "fence/unfenced.h"

namespace fence::poisoned {
namespace {

constexpr size_t kMostFollowed = 1 << 19, kMostHeld = 1 << 15, kMostHeldBytes = size_t{64} << 20;
constexpr size_t kFirstPattern = packed::kMostHeld + unfenced::kPatterns;
// Blocks that begin in one span of addresses share a chain, so that a pointer into one finds it.
constexpr uintptr_t kSpan = 512;
constexpr int kLongestChain = 256;

// The words of an object before its type.
struct Counts {
  uint64_t owner, flags_and_local, shared;
};
// One reference that no thread owns: whoever releases it calls the poisoned type's destructor.
constexpr Counts kLastReference{0, 0, 1 << 2 | 3};

struct Entry {
  Block block;
  uint32_t next;  // In its chain, or among the unused; 0 ends either.
  uint32_t object_offset;
};
Entry* entries = nullptr;
uint32_t entries_used = 1, first_unused = 0;
std::array<uint32_t, 1 << 17> chains;

std::array<uint32_t, kMostHeld> held;  // A circle. A block's place in it numbers its pattern.
size_t first_held = 0, held_count = 0, held_bytes = 0;

uint32_t& chain_of(uintptr_t address) { return chains[mix(address / kSpan) >> 47]; }

uint32_t& link_to(uintptr_t start) {
  uint32_t* link = &chain_of(start);
  while (*link && entries[*link].block.start != start) link = &entries[*link].next;
  return *link;
}

}  // namespace

void follow(const Block& block, size_t object_offset) {
  const Locked locked;
  if (!entries) entries = reserve<Entry>(kMostFollowed);
  if (!entries || (!first_unused && entries_used == kMostFollowed))
    return degraded("the fence follows 524,287 Python objects, and left further ones unchecked");
  if (link_to(block.start)) return;
  const uint32_t number = first_unused ? first_unused : entries_used++;
  first_unused = entries[number].next;
  entries[number] = {block, chain_of(block.start), static_cast<uint32_t>(object_offset)};
  chain_of(block.start) = number;
}

Block block_at(const void* start) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  if (!chain_of(address)) return {};
  const Locked locked;
  return entries[link_to(address)].block;
}

bool hold(void* start, const Event& event, bool is_only_thread) {
  const Locked locked;
  const uint32_t number = link_to(reinterpret_cast<uintptr_t>(start));
  if (!number || !entries[number].block.live) return false;
  Block& block = entries[number].block;
  block.live = false;
  block.freed = event;
  const size_t place = (first_held + held_count++) % kMostHeld;
  held[place] = number;
  held_bytes += block.size;
  // The collector reads the flags of every block, and another thread may still try to take a
  // reference, which a count of 0 refuses.
  char* object = static_cast<char*>(start) + entries[number].object_offset;
  if (is_only_thread) std::memcpy(object, &kLastReference, sizeof(Counts));
  fill(object + sizeof(Counts), block.size - entries[number].object_offset - sizeof(Counts),
       numbered_pattern(kFirstPattern + place));
  return true;
}

void* take_expired(tap::Tick since) {
  // Each thread holds one block before it comes here, so the circle keeps room for many threads.
  constexpr size_t kSpare = 4096;
  const Locked locked;
  if (held_count == 0) return nullptr;
  const uint32_t number = held[first_held];
  const Block block = entries[number].block;
  if (held_count < kMostHeld - kSpare && held_bytes < kMostHeldBytes &&
      block.freed.moment.tick >= since)
    return nullptr;
  first_held = (first_held + 1) % kMostHeld;
  --held_count;
  held_bytes -= block.size;
  link_to(block.start) = entries[number].next;
  entries[number] = {.next = first_unused};
  first_unused = number;
  return reinterpret_cast<void*>(block.start);
}

Block block_around(uintptr_t address) {
  if (!entries) return {};
  for (const uintptr_t near : {address, address - kSpan}) {
    uint32_t number = chain_of(near);
    for (int seen = 0; number && seen < kLongestChain; ++seen, number = entries[number].next)
      if (const Block& block = entries[number].block; address - block.start < block.size)
        return block;
  }
  return {};
}

Block block_blamed_for(uintptr_t address) {
  const size_t place = pattern_number(address) - kFirstPattern;
  const bool is_held = place < kMostHeld && (place - first_held) % kMostHeld < held_count;
  return is_held ? entries[held[place]].block : Block{};
}

}  // namespace fence::poisoned
