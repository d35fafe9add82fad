// Reads in the facts of a run how objects depend on each other.
#pragma once

#include <functional>

#include "findings/facts.h"

namespace dangle {

// `holder` may point into `target`, since a call made it from that or brought the two together.
struct Tie {
  const SeenObject* holder;
  const SeenObject* target;
  std::string entry;
  bool is_owner;  // The target was the call's receiver, and not an argument.
  bool is_kept;   // The call raised the target's reference count.
};
using Path = std::vector<Tie>;

// The shortest chain of ties from `from` to an object that is wanted; empty if there is none. Only
// ties that were made by `until` count, and those that gave a later object.
Path path_from(const Facts& facts, const SeenObject& from, Tick until,
               const std::function<bool(const SeenObject&)>& is_wanted);

// The entry point that gave the object, or in which it was made.
std::string giver_of(const Facts& facts, const SeenObject& object);

// Whether it died right after the memory was freed, with no call between. It then took that along.
bool died_at_the_free(const Facts& facts, const SeenObject& object);

// "type.member" gives "member", and "module.Type" gives "Type".
std::string_view last_word(std::string_view name);

}  // namespace dangle
