// What a model of ownership must answer. It follows a program, step by step, in the mutator and in
// the worker alike.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "ownership/suspect.h"
#include "program/random.h"
#include "program/script.h"

namespace dangle {

using Reading = std::variant<std::monostate, int64_t, std::string_view>;

struct Forecast {
  std::vector<Suspect> suspects;
  bool succeeds = true;        // Unless a suspect gets in the way.
  bool edits_blindly = false;  // It changes something that the model cannot see into.
  Reading reading;             // Of an action that observes.
};

struct Observation {
  bool returned = true;
  bool refused = false;          // It raised RuntimeError.
  const void* object = nullptr;  // The result, if there is one.
  Reading reading;
};

// The binding broke a promise.
struct Violation {
  std::string_view kind;  // Of failure, by name.
  Check check;
  std::optional<Suspect> cause;  // Nothing for a leak, which any step may have caused.
};

// The grid counts what was tried: each use of each kind of handle, by how its object had died.
constexpr size_t kMaxGridUses = 48, kMaxGridHandles = 16, kMaxGridDeaths = 10;
struct GridPlace {
  size_t use, handle, death;
};
struct GridCell {
  GridPlace place;
  std::string_view use, handle, death;
  bool is_possible;  // Otherwise it is shown only if it was tried all the same.
};

// Hashes of what is special about one step, for coverage.
class Features {
 public:
  template <typename... Parts>
  void add(Parts... parts) {
    uint64_t hash = 0;
    ((hash = scramble(hash + static_cast<uint64_t>(parts) + 1)), ...);
    if (size_ < hashes_.size()) hashes_[size_++] = hash;
  }
  std::span<const uint64_t> hashes() const { return {hashes_.data(), size_}; }

 private:
  std::array<uint64_t, 24> hashes_;
  size_t size_ = 0;
};

class Ownership {
 public:
  virtual ~Ownership() = default;

  virtual void reset() = 0;
  // Changes nothing. Valid until the next call. Every operand must exist.
  virtual const Forecast& forecast(const Step& step) = 0;
  // The step's body is about to run, with `argument` as the step's result.
  virtual void enter_body(const Step& step, const void* argument) = 0;
  virtual void leave_body() = 0;
  // Call after each step that ran. Unless the step has a body, it was the last one forecast.
  virtual std::optional<Violation> record(const Step& step, const Observation& seen) = 0;
  // For a variable that stays assigned although the program dropped it.
  virtual void abandon(Var var) = 0;

  virtual bool exists(Var var) const = 0;
  virtual size_t held() const = 0;  // How many variables exist.
  // Earlier steps that may have left the binding's objects broken.
  virtual std::span<const Suspect> damage() const { return {}; }

  // Of the step that was last forecast, while its operands are as it meets them.
  virtual void describe(const Step& step, Features& features) const = 0;
  virtual GridPlace place_of(const Step& step, Var operand) const = 0;
  virtual std::vector<GridCell> grid() const = 0;

  // A reusable result goes on to later programs only if no step may reconfigure it, and the
  // program has left nothing behind in it.
  virtual bool may_reconfigure(const Action& /*action*/) const { return true; }
  virtual bool has_left_nothing() const { return false; }
};

// The cause of a failure in this action that nothing else explains, if that is always the same.
inline std::optional<Suspect> own_suspect(const Action& action) {
  if (!action.cause.empty())
    return Suspect{
        action.is_private ? Rank::kDamage : Rank::kCall, {action.cause}, action.is_private};
  if (action.discovered) return Suspect{Rank::kCall, {"call of ", action.api[0]}};
  return std::nullopt;
}

// The model of the catalogue's most particular profile that has one. Profiles define this. Throws
// Error if an action's effect is unknown to it, or does not fit what the action takes.
std::unique_ptr<Ownership> make_ownership(const Catalogue& catalogue);

}  // namespace dangle
