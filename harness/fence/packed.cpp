#include "fence/packed.h"

#include <array>
#include <span>

namespace fence::packed {
namespace {

constexpr uint16_t kLive = 0xa11c, kFreed = 0xdead;

struct Header {
  uint32_t next_free;  // As a distance from `base`; 0 ends the list.
  uint32_t epoch;
  uint16_t size, state;
  int16_t allocated_step, freed_step;
  // Of its allocation while it lives, and then of its end.
  alignas(16) tap::Moment moment;
};
static_assert(sizeof(Header) % alignof(max_align_t) == 0);

std::array<uint32_t, kMaxSize / 16 + 1> free_lists;
size_t used = sizeof(Header);

std::array<Header*, kMostHeld> held;
size_t held_count = 0;

uint32_t epoch = 0;
bool in_program = false;

size_t class_of(size_t size) { return size ? (size + 15) / 16 : 1; }

// Each held block has a poison of its own, which names it in a fault.
uint64_t poison_for(size_t index) { return numbered_pattern(index); }

void recycle(Header* header) {
  uint32_t& list = free_lists[class_of(header->size)];
  header->next_free = list;
  list = reinterpret_cast<char*>(header) - base;
}

}  // namespace

void* allocate(size_t size) {
  uint32_t& list = free_lists[class_of(size)];
  if (!base || (!list && used + kMaxSize + sizeof(Header) > kBytes)) return nullptr;
  auto* header = reinterpret_cast<Header*>(base + (list ? list : used));
  if (list) {
    list = header->next_free;
  } else {
    used += sizeof(Header) + class_of(size) * 16;
  }
  *header = {0, epoch,     static_cast<uint16_t>(size), kLive, static_cast<int16_t>(current_step),
             0, tap::now()};
  return header + 1;
}

bool release(void* start) {
  Header* header = static_cast<Header*>(start) - 1;
  if (header->state != kLive) return false;
  header->state = kFreed;
  header->freed_step = static_cast<int16_t>(current_step);
  header->moment = tap::now();
  if (in_program && header->epoch != epoch && held_count < held.size()) {
    fill(start, class_of(header->size) * 16, poison_for(held_count));
    held[held_count++] = header;
  } else {
    fill(start, header->size, kFreedPattern);
    recycle(header);
  }
  return true;
}

Block block_at(const void* start) {
  const Header& header = static_cast<const Header*>(start)[-1];
  if (header.state != kLive && header.state != kFreed) return {};
  return {.start = reinterpret_cast<uintptr_t>(start),
          .size = header.size,
          .live = header.state == kLive,
          .allocated = {.place = {.step = header.allocated_step},
                        .moment = header.state == kLive ? header.moment : tap::Moment{}},
          .freed = {.place = {.step = header.freed_step}, .moment = header.moment}};
}

Block block_around(uintptr_t address) {
  const auto first = reinterpret_cast<uintptr_t>(base) + 2 * sizeof(Header);
  for (uintptr_t start = address / 16 * 16; start >= first && address - start < kMaxSize;
       start -= 16)
    if (const Block block = block_at(reinterpret_cast<const void*>(start));
        block.start && block.size <= kMaxSize)
      return address - start < block.size ? block : Block{};
  return {};
}

Block block_blamed_for(uintptr_t address) {
  const size_t index = pattern_number(address);
  return index < held_count ? block_at(held[index] + 1) : Block{};
}

void begin_program() {
  if (!base) base = reserve<char>(kBytes);
  in_program = true;
  ++epoch;
}

Block next_step() {
  ++epoch;
  for (size_t index = 0; index < held_count; ++index) {
    // The reference count comes first, or after the collector's header and a managed dictionary.
    const auto* words = reinterpret_cast<const uint64_t*>(held[index] + 1);
    const uint64_t poison = poison_for(index);
    uint64_t changes = words[0] ^ poison;
    if (held[index]->size > 16) changes |= words[2] ^ poison;
    if (held[index]->size > 32) changes |= words[4] ^ poison;
    if (changes) return block_at(words);
  }
  return {};
}

void end_program() {
  in_program = false;
  for (Header* header : std::span(held.data(), held_count)) recycle(header);
  held_count = 0;
}

size_t used_bytes() { return used; }

}  // namespace fence::packed
