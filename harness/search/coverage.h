// Reads what workers counted: coverage, the grid of what was tried, and the API reached.
#pragma once

#include <cstring>

#include "findings/summary.h"
#include "worker/channel.h"

namespace dangle {

// Clears the counters, and calls `visit` with the number of each that was set. Few are.
template <typename Visit>
void take_counters(Coverage& coverage, Visit visit) {
  auto* counters = reinterpret_cast<uint8_t*>(&coverage);
  for (size_t at = 0; at < sizeof coverage; at += 32) {
    std::array<uint64_t, 4> words;
    std::memcpy(words.data(), counters + at, sizeof words);
    if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
    for (size_t word = 0; word < words.size(); ++word)
      for (size_t counter = at + word * 8; words[word] && counter < at + word * 8 + 8; ++counter)
        if (counters[counter]) visit(counter);
    std::memset(counters + at, 0, sizeof words);
  }
}

void add_tally(Tally& total, const Tally& more);

// Adds the tally to what the summary holds from earlier runs.
void add_to_summary(Summary& summary, const Catalogue& catalogue, const Tally& tally);

}  // namespace dangle
