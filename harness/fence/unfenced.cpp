#include "fence/unfenced.h"

#include <algorithm>
#include <array>

#include "fence/packed.h"

namespace fence::unfenced {
namespace {

// The latest moments at which anything was freed. A race costs a report this detail, nothing more.
std::array<tap::Moment, kPatterns> moments;
size_t latest = 0;

}  // namespace

// The GNU C library keeps a block's size before it. Its own function for that follows the size
// to the next block, and so would crash before the library can name a bad free.
void fill_freed(void* block) {
  const size_t with_header = static_cast<size_t*>(block)[-1] & ~size_t{15};
  if (with_header < 32 || with_header > kMaxBlockSize) return;
  size_t number = latest;
  if (moments[number].tick != tap::ticks) {
    latest = number = (number + 1) % moments.size();
    moments[number] = tap::now();
  }
  // The first two words are how the library itself notices a double free.
  fill(static_cast<char*>(block) + 16, std::min(with_header - 32, kMostFilled),
       numbered_pattern(packed::kMostHeld + number));
}

bool blame(uintptr_t address, Block& block) {
  const size_t number = pattern_number(address) - packed::kMostHeld;
  if (number >= moments.size()) return false;
  block = {.freed = {.moment = moments[number]}};
  return true;
}

}  // namespace fence::unfenced
