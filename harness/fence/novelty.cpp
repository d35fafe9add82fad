#include "fence/novelty.h"

#include <array>
#include <bit>

#include "fence/basics.h"
#include "fence/stacks.h"

namespace fence::novelty {
namespace {

// So many calls are new, and so many blocks in each. After them, each power of two is.
constexpr uint16_t kCallsNearUser = 4, kCallsElsewhere = 2, kBlocksInCall = 32;

// A kind that is pushed out is new again. Threads need no lock: a lost count changes only which
// block is fenced.
struct Kind {
  uint16_t check, occasion, calls, blocks;
};
std::array<Kind, 1 << 17> kinds;

bool is_early(uint16_t count, uint16_t first) {
  return count <= first || std::has_single_bit(count);
}

}  // namespace

Occasion& current_occasion() {
  static constinit thread_local Occasion occasion{};
  const tap::Moment now = tap::now();
  if (now.call && now.call == occasion.number) return occasion;
  occasion = {.number = now.call ? now.call : now.tick + (1U << 31)};
  read_or_give_up([&] {
    occasion.whereabouts = current_whereabouts();
    if (!has_begun_work && now.call) has_begun_work = !is_importing();
  });
  return occasion;
}

bool is_novel(uintptr_t site, size_t size, const Occasion& occasion) {
  const uint64_t hash = mix(occasion.whereabouts.hash ^ mix(site << 6 | std::bit_width(size)) >> 8);
  Kind& kind = kinds[hash >> 47];
  const auto check = static_cast<uint16_t>(hash >> 31),
             now = static_cast<uint16_t>(occasion.number);
  if (kind.check != check)
    kind = {check, now, 1, 0};
  else if (kind.occasion != now)
    kind = {check, now, static_cast<uint16_t>(kind.calls + 1), 0};
  ++kind.blocks;
  return is_early(kind.calls,
                  occasion.whereabouts.is_near_user ? kCallsNearUser : kCallsElsewhere) &&
         is_early(kind.blocks, kBlocksInCall);
}

bool is_novel(uint64_t what, uint64_t instruction) {
  static uint32_t count = 0;
  return is_novel(what, 0, {{instruction, true}, ++count});
}

}  // namespace fence::novelty
