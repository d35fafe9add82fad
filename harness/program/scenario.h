// Writes the programs of the sweeps: something is made, a life is ended, and what is left is used.
#pragma once

#include <span>

#include "program/program.h"
#include "program/random.h"

namespace dangle {

// What can be done with a handle of each type, by the actions that were seen to work.
class Repertoire {
 public:
  explicit Repertoire(const Catalogue& catalogue);

  const Catalogue& catalogue() const { return catalogue_; }
  // Those that only read come first.
  std::span<const ActionId> uses_of(TypeId type) const { return uses_[type]; }
  // Those that free come first.
  std::span<const ActionId> changes_of(TypeId type) const { return changes_[type]; }
  std::span<const ActionId> parts_of(TypeId type) const {
    return parts_[type];
  }  // They give handles.
  std::span<const ActionId> takers_of(TypeId type) const {
    return takers_[type];
  }  // As an argument.

 private:
  const Catalogue& catalogue_;
  std::vector<std::vector<ActionId>> uses_, changes_, parts_, takers_;
};

// A program under construction, which is always well typed. It is cheap to copy.
class Scenario {
 public:
  static constexpr size_t kLongest = 130;  // Without its drops.

  Scenario(const Repertoire& repertoire, const Program& start);

  const Program& program() const { return program_; }
  const Step& last() const { return program_.back(); }
  bool is_full() const { return program_.size() >= kLongest; }
  std::vector<Var> held() const;
  TypeId type_of(Var var) const { return scope_.type_of(var); }
  std::vector<Var> operands_of(const Step& step) const;
  Var source_of(Var var) const;  // The first operand of the step that gave it; kNoVar if none.
  Var holder() const;  // The last step's result, or else its first operand; kNoVar if neither.

  // Further steps go into the body of the last one, or after it again.
  void set_inside(bool inside) { inside_ = inside; }
  bool is_inside() const { return inside_; }

  Var add(Step step);  // Its result becomes the next variable.
  // Calls the action on `subject`, with the further operands and the choices of its example. The
  // subject goes to the first parameter that takes it, past `skipped` handles. False if it cannot.
  bool apply(ActionId action, Var subject, size_t skipped = 0);
  // Calls an action that has just two operands. False if it cannot.
  bool apply_to_pair(ActionId action, Var first, Var second);
  void choose(int16_t choice);  // For the last parameter of the last step.
  // Adds the program so far once more. Gives what that adds to the number of each variable.
  Var repeat();
  // Uses `subject` by the action, and reads what that gives.
  void use(ActionId action, Var subject);
  void use_briefly(Var subject, size_t most);
  void collect() { add({.action = *catalogue_->collect}); }
  void drop(Var var) { add({.action = *catalogue_->drop, .args = {var}}); }
  void drop_all_but(std::span<const Var> kept);  // And collects.

 private:
  const Repertoire* repertoire_;
  const Catalogue* catalogue_;
  Scope scope_;
  Program program_;
  bool inside_ = false;
};

// One probe of a sweep, drawn by chance, on a variable of the program: it is orphaned, or a part of
// it is taken and its owner changed. Then it is used.
Program with_any_probe(const Repertoire& repertoire, const Program& program, Random& random);

}  // namespace dangle
