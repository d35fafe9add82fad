// A reason why a step might fail. The best suspect of a minimised program is its cause.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace dangle {

// From the strongest evidence to the weakest.
enum class Rank : uint8_t {
  kDeadOperand,  // The step uses what the program destroyed.
  kBadCall,      // The step asks for something that cannot be done.
  kLostOwner,    // The step uses IR whose owner the program dropped.
  kDamage,       // A step was accepted that may have left the IR broken.
  kUnusual,      // Nothing wrong, but a state that bindings forget.
  kCall,         // The call itself, in its circumstances.
  kAction,       // A whole action, which is too much to avoid.
};

constexpr uint64_t kEmptyCause = 0xcbf29ce484222325;

// FNV-1a, which can be continued piece by piece.
constexpr uint64_t hash_cause(std::string_view text, uint64_t hash = kEmptyCause) {
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

struct Suspect {
  Rank rank = Rank::kCall;
  std::array<std::string_view, 4> words;  // Joined, they are the cause. They outlive the model.
  bool misuse = false;

  uint64_t hash() const {
    uint64_t hash = kEmptyCause;
    for (const std::string_view word : words) hash = hash_cause(word, hash);
    return hash;
  }
  std::string cause() const {
    std::string text;
    for (const std::string_view word : words) text += word;
    return text;
  }
};

}  // namespace dangle
