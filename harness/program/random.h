// Seeded random choices that are the same on every platform.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dangle {

// The SplitMix64 finaliser.
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// libFuzzer seeds every mutation anew, and the standard engines are slow to seed.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(scramble(seed)) {}

  uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  size_t below(size_t bound) { return next() % bound; }
  bool one_in(size_t odds) { return below(odds) == 0; }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

}  // namespace dangle
