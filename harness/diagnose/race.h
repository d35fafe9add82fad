// Tells whether a failure came of two threads at work on one object at the same time.
#pragma once

#include "findings/facts.h"

namespace dangle {

struct Race {
  const SeenCall* victim;
  const SeenCall* rival;  // Null if the other thread was in no call, and dropped an object.
};

// Only a free-threaded build numbers its threads, so with the GIL there is never one.
std::optional<Race> find_race(const Facts& facts);

}  // namespace dangle
