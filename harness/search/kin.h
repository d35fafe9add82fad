// Tells when two findings are one muddle over who owns a block, seen from two of its holders.
#pragma once

#include <array>
#include <cstdint>

#include "findings/finding.h"

namespace dangle {

// Hashes alone, so that jobs can share it. One filled with zeros has no kin.
struct Kinship {
  uint64_t allocation, blamed;
  std::array<uint64_t, 16> calls;  // That its script makes before the one that fails.

  // The finding must come from a minimal script, which needs every call that it makes.
  static Kinship of(const Finding& finding);

  // The same code allocated both blocks, and each script needs the call that the other blames.
  bool is_kin_of(const Kinship& other) const;
};

}  // namespace dangle
