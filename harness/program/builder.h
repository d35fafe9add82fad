// Grows a program one well-typed step at a time.
#pragma once

#include <span>
#include <vector>

#include "program/program.h"
#include "program/random.h"

namespace dangle {

enum class Outlook { kPointless, kPlain, kRisky };

// Foresees what steps will do, so that few are wasted. This one foresees nothing.
class Advisor {
 public:
  virtual ~Advisor() = default;
  virtual void start(Random& /*random*/) {}
  virtual void rewind() {}  // Forgets the steps since `start`.
  virtual Outlook consider(const Step& /*step*/) { return Outlook::kPlain; }
  virtual void commit(const Step& /*step*/) {}
  virtual void leave_body() {}
  virtual void spare_no_time() {}  // Until the next start, a step is not pointless for being slow.
  virtual bool will_exist(Var /*var*/) const { return true; }

  // What the steps since `start` would try, as hashes.
  virtual std::span<const uint64_t> trials() const { return {}; }
};

// Actions to draw from by weight.
class Menu {
 public:
  void add(ActionId action, double weight);
  bool empty() const { return actions_.empty(); }
  ActionId draw(Random& random) const;
  const std::vector<ActionId>& actions() const { return actions_; }
  const std::vector<double>& running_total() const { return running_total_; }

 private:
  std::vector<ActionId> actions_;
  std::vector<double> running_total_;
};

struct Menus {
  // Actions whose name or API mentions a word of `focus` are drawn more often.
  explicit Menus(const Catalogue& catalogue, std::span<const std::string> focus = {});

  const Catalogue& catalogue;
  Menu all, giving_any;
  std::vector<ActionId> written, discovered;
  std::vector<std::vector<Specimen>> specimens;   // By type.
  std::vector<Menu> giving, taking, written_for;  // By type.
};

class Builder {
 public:
  static constexpr size_t kLongest = 48;

  Builder(const Menus& menus, Advisor& advisor, Random& random, size_t longest = kLongest);

  // Appends steps of another program. `renamed` maps its variables to ours; an operand that has
  // no counterpart is replaced.
  void copy(std::span<const Step> steps, std::vector<Var>& renamed);

  // Appends a random step, after any steps that make its operands. It uses `subject`, if given.
  void add_random(Var subject = kNoVar);
  void add(ActionId action);  // The same, for a given action.

  // Appends the action once for each of its first few choices. False if there is no room for that.
  bool add_in_turn(ActionId action, size_t first_choice = 0);

  // Starts afresh with a few handles and the action in turn, on operands that let it succeed if
  // there are such. Then revisits those handles, or leaves one variable alive and uses that.
  void try_out(ActionId action);

  // Appends the steps of an example. Gives our name for its variable `var`, if that was made.
  Var add_example(ExampleId example, Var var = kNoVar);
  // Drops every other variable, so that `subject` alone keeps alive whatever it needs.
  void isolate(Var subject);

  void release(Var var);  // Drops it, if it is still held.
  Var any_variable();     // kNoVar if there is none.
  size_t size() const { return program_.size(); }
  Program finish() { return std::move(program_); }

 private:
  bool usable(const Param& param, Var var) const;
  Var pick(const Param& param);
  int16_t pick_choice(const Param& param);
  bool add_action(ActionId action, Var subject, int depth, std::optional<size_t> turn = {});
  bool supply(const Param& param, int depth);
  void use(Var subject);  // By an action that was written for its type.
  // Uses the result of each of the first steps, fetches it again, and uses that without the old.
  void revisit(size_t steps);
  void enter(bool inside);
  Var append(Step step);
  Outlook consider(Step& step);

  const Menus& menus_;
  const Catalogue& catalogue_;
  Advisor& advisor_;
  Random& random_;
  size_t longest_;
  Scope scope_;
  Program program_;
  std::optional<ActionId> last_plain_;  // The last action added with a plain outlook.
  bool inside_ = false;                 // The next step goes into an open body.
};

}  // namespace dangle
