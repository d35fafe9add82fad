#include "fence/quarantine.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace fence::quarantine {
namespace {

constexpr size_t kSlab = 1 << 16, kGrain = 16;
constexpr size_t kFirstPattern = 1 << 17;  // After those of packed, unfenced and poisoned.

enum class State : uint8_t { kUnused, kLive, kHeld };

// Before each block.
struct alignas(kGrain) Header {
  tap::Moment allocated;
  uint32_t site;
  Header* next_unused;
  uint32_t place;  // In `held`, which also numbers its pattern.
  uint16_t size;
  State state;

  char* start() { return reinterpret_cast<char*>(this + 1); }
};

// A slab has cells of one length, each a header and a block. This is the length in grains.
size_t grains_for(size_t size) {
  const size_t grains = (sizeof(Header) + std::max<size_t>(size, 1) + kGrain - 1) / kGrain;
  const size_t step = std::max<size_t>(std::bit_floor(grains) / 8, 1);
  return (grains + step - 1) / step * step;
}

std::array<uint16_t, kBytes / kSlab> grains_of_slab;
size_t slabs_used = 0, bytes_live = 0;

struct Supply {
  Header* unused;
  char *fresh, *end;  // What is left of the latest slab.
};
std::array<Supply, kPage / kGrain + 1> supplies;  // By grains.

struct Held {
  Header* header;
  Event freed;
};
std::array<Held, kMostHeld> held;  // A circle.
size_t next_place = 0;

Header* take_cell(size_t grains) {
  Supply& supply = supplies[grains];
  if (Header* header = supply.unused) {
    supply.unused = header->next_unused;
    return header;
  }
  const size_t length = grains * kGrain;
  if (static_cast<size_t>(supply.end - supply.fresh) < length) {
    if (slabs_used == grains_of_slab.size()) return nullptr;
    supply.fresh = base + slabs_used * kSlab;
    supply.end = supply.fresh + kSlab;
    grains_of_slab[slabs_used++] = grains;
  }
  supply.fresh += length;
  return reinterpret_cast<Header*>(supply.fresh - length);
}

void give_back(Header* header) {
  Supply& supply = supplies[grains_of_slab[(header->start() - 1 - base) / kSlab]];
  header->state = State::kUnused;
  header->next_unused = std::exchange(supply.unused, header);
}

Header* header_around(const void* address) {
  const auto offset = static_cast<uint32_t>(static_cast<const char*>(address) - base);
  const uint32_t length = grains_of_slab[offset / kSlab] * kGrain, inside = offset % kSlab;
  if (length == 0 || inside - inside % length + length > kSlab) return nullptr;
  return reinterpret_cast<Header*>(base + offset - inside % length);
}

Block block_of(Header* header) {
  if (!header || header->state == State::kUnused) return {};
  const bool is_live = header->state == State::kLive;
  return {.start = reinterpret_cast<uintptr_t>(header->start()),
          .size = header->size,
          .live = is_live,
          .allocated = {.moment = header->allocated},
          .freed = is_live ? Event{} : held[header->place % kMostHeld].freed,
          .site = header->site};
}

}  // namespace

void* allocate(size_t size, uint32_t site) {
  static bool is_reserved = false;
  if (!std::exchange(is_reserved, true)) base = reserve_in_huge_pages(kBytes);
  Header* header = base ? take_cell(grains_for(size)) : nullptr;
  if (!header) return nullptr;
  *header = {.allocated = tap::now(),
             .site = site,
             .size = static_cast<uint16_t>(size),
             .state = State::kLive};
  bytes_live += size;
  return header->start();
}

Block expire() {
  Header* header = std::exchange(held[next_place].header, nullptr);
  if (!header) return {};
  const uint64_t pattern = numbered_pattern(kFirstPattern + next_place);
  const std::span words(reinterpret_cast<const uint64_t*>(header->start()),
                        (std::min<size_t>(header->size, kMaxFill) + 7) / 8);
  if (std::ranges::count(words, pattern) != std::ssize(words)) return block_of(header);
  give_back(header);
  const auto* coming = reinterpret_cast<const char*>(held[(next_place + 4) % kMostHeld].header);
  for (size_t line = 0; coming && line < 3; ++line) __builtin_prefetch(coming + 64 * line);
  return {};
}

void discard(void* start) {
  Header* header = static_cast<Header*>(start) - 1;
  fill(start, header->size, kFreedPattern);
  bytes_live -= header->size;
  give_back(header);
}

bool release(void* start, const Event& event) {
  Header* header = header_around(start);
  if (!header || header->start() != start || header->state != State::kLive) return false;
  header->state = State::kHeld;
  header->place = next_place;
  held[next_place] = {header, event};
  fill(start, header->size, numbered_pattern(kFirstPattern + next_place));
  next_place = (next_place + 1) % kMostHeld;
  bytes_live -= header->size;
  return true;
}

Block block_at(const void* address) { return block_of(header_around(address)); }

Block block_blamed_for(uintptr_t address) {
  const size_t place = pattern_number(address) - kFirstPattern;
  return place < kMostHeld ? block_of(held[place].header) : Block{};
}

size_t live_bytes() { return bytes_live; }

}  // namespace fence::quarantine
