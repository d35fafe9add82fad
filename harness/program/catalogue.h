// What a step can do: the types of handle and the actions, as resolved for one target.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "program/step.h"

namespace dangle {

using TypeId = int;
constexpr TypeId kNoType = -1;

struct Type {
  std::string name;
  TypeId base = kNoType;
  std::string family;         // The kind of handle, as the model knows it.
  std::string variable;       // What scripts call a variable of this type.
  bool dropped_last = false;  // A teardown keeps it until all other handles are gone.
};

enum class Part : uint8_t { kOperation, kRegion, kBlock, kValue };

// One part of the IR that a sample text parses to. Parents come before their children.
struct ShapeNode {
  Part part = Part::kOperation;
  int parent = -1;
  std::string name, symbol;
  std::vector<int> operands, successors;
};

struct Choice {
  std::string name, python;
  bool enabled = true;
  std::vector<ShapeNode> shape;  // If the choice is IR text.
};

// Takes a variable if it has no choices.
struct Param {
  std::string name;
  std::vector<TypeId> types;  // Empty: any.
  std::vector<Choice> choices;
  bool is_handle() const { return choices.empty(); }
};

// What an action means to the engine, whichever the binding.
enum class Role : uint8_t {
  kCall,
  kDrop,     // It releases its operand's variable.
  kCollect,  // It collects garbage.
  kExit,     // It ends the interpreter.
  kCount,    // Its value is a number of live objects, which a teardown checks.
};

// The sweep that an action was made for.
enum class Probe : uint8_t {
  kNone,
  kReenter,    // An argument runs the body from inside the call.
  kOverride,   // It gives an instance whose methods do.
  kFail,       // An argument is wrong.
  kRefuse,     // An allocation is.
  kConstruct,  // It gives an instance that was not built.
  kCycle,      // It leaves a reference to its operand in a garbage cycle.
  kTie,        // An argument points back to the object that holds it.
  kRace,       // It makes two calls again and again: in turn, or in two threads at once.
};

// Programs that were seen to work begin alike, and are stored as a tree of their steps.
using ExampleId = int;
constexpr ExampleId kNoExample = -1;
struct ExampleStep {
  ExampleId before;
  Step step;
};

// A variable with something in it.
struct Specimen {
  ExampleId example;
  Var var;
};

struct Action {
  std::string name;
  std::vector<Param> params;
  TypeId result = kNoType;
  std::string effect, path;  // On ownership; the model defines the words.
  std::string python;
  std::string fast;      // An equivalent of `python` for workers, if there is a quicker one.
  std::string argument;  // The callback's parameter that becomes the result.
  std::string cause;     // Names its failures, where several actions share one cause.
  std::vector<std::string> api;
  std::string missing;  // Why the target cannot run it; empty if it can.
  double weight = 1;

  Role role = Role::kCall;
  bool has_body = false;    // Other steps can run inside it.
  bool observes = false;    // It is an expression whose value the model can predict.
  bool reads = false;       // It cannot succeed on a destroyed object.
  bool total = false;       // The binding must not refuse it while its operands are alive.
  bool traverses = false;   // It visits the whole tree and follows its references.
  bool is_private = false;  // It breaks the rule of a private entry point.
  bool slow = false;        // It takes as long as many whole programs.
  bool reusable = false;    // Its result is costly to make, and may serve later programs too.
  bool starts = false;      // A Hypothesis example begins with it.
  bool changes = false;     // It was seen to change what its first operand holds.
  bool forgets = false;     // It makes the binding forget which handles exist.
  bool frees = false;       // It was seen to free what its first operand held.
  bool enlarges = false;    // It repeats a call, or inflates its arguments, and so may not end.
  bool fails = false;       // It crashed or hung while it was explored.
  bool lends = false;       // Its result is what a callback was given.
  bool calls_back = false;  // Its body is in a function, which may be called many times.
  bool deferred = false;    // Or even during a later step.
  bool inherited = false;   // Its entry point is not the package's own.
  bool is_new = false;      // The baseline lacks its entry point.
  bool discovered = false;
  Probe probe = Probe::kNone;
  ExampleId example = kNoExample;  // A program that ends in it.

  bool enabled() const { return missing.empty(); }
  int param_named(std::string_view param) const;  // -1 if there is none.
};

// What a build can be held to.
struct Promises {
  bool identity = false;  // One Python object for each operation.
  bool guarded = false;   // Every handle keeps its owner alive, and raises once it is destroyed.
};

class Catalogue {
 public:
  std::string package;
  std::vector<std::string> profiles;  // Those that apply, the most general first.
  Promises promises;
  std::vector<Type> types;
  std::vector<Action> actions;
  std::map<std::string, std::string> imports;  // A name that actions use, and its import.
  std::string setup;                           // Registers the build's dialects and passes.
  std::vector<std::string> watched;            // Objects whose reference count must not drift.
  std::vector<std::string> api;                // Every entry point that discovery saw.

  std::string technology;          // What the binding was made with, if that shows.
  std::vector<std::string> notes;  // On its exploration, for the user.
  std::vector<ExampleStep> examples;
  std::vector<Specimen> specimens;

  // Filled in by `index`, from the actions that the target can run.
  std::optional<ActionId> drop, collect, forget;
  std::vector<ActionId> counts;

  void index();  // Call after changing the actions.
  std::optional<ActionId> find(std::string_view name) const;
  bool is_a(TypeId type, TypeId base) const;
  bool accepts(const Param& param, TypeId type) const;

 private:
  std::unordered_map<std::string, ActionId> by_name_;
};

}  // namespace dangle
