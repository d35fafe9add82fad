// What the tap knew when a process failed: the objects and calls around the failure. It is the
// input of diagnose/, and is not stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dangle {

// The tap's clock advances as a call begins, as it ends, and as a known object dies. 0: never.
using Tick = uint32_t;
using ObjectId = uint32_t;

struct SeenObject {
  enum class Construction { kUnseen, kDone, kRaised };
  // Whether it points to the freed memory: itself or through what was made along with it, or
  // through older memory.
  enum class Reach { kNone, kDirect, kIndirect };

  ObjectId id = 0;
  std::string type;  // With its module. For a Python subclass, that of its native base.
  bool is_native = false, is_subclass = false, needs_init = false;
  bool shares_new = false;  // Its __new__ is a framework's, which builds nothing.
  Construction construction = Construction::kUnseen;

  std::string giver;  // The entry point whose result it was, or that built it.
  Tick given_in = 0;
  Tick made_in = 0;  // Without a giver: the call that allocated it, as for a callback's argument.
  std::vector<ObjectId> sources;         // The giver's operands.
  unsigned kept_sources = 0;             // A bit for each whose reference count the giver raised.
  bool has_receiver = false;             // The first source.
  std::string returned_by, released_by;  // The last to return it again, and to lower its count.

  Tick died = 0, last_call_before_death = 0;
  bool is_in_freed_block = false;
  bool left_weak_references = false;  // It died without clearing them.
  Reach reach = Reach::kNone;
};

struct SeenCall {
  enum class Purpose { kCall, kGet, kSet, kInit, kNew };

  std::string entry;
  Purpose purpose = Purpose::kCall;
  Tick began = 0, ended = 0, outer = 0;
  std::vector<ObjectId> operands;
  unsigned kept = 0;  // A bit for each operand whose reference count it raised.
  ObjectId result = 0;
  bool has_receiver = false,
       lacks_receiver = false;  // The second for a method that was given none.
  bool given_none = false, given_number = false, given_text = false;
  bool raised = false, was_refused = false;  // The second if it was denied an allocation.
  size_t largest = 0;                        // Of the blocks that it allocated.
  unsigned thread = 0;                       // Numbered only in a free-threaded build.
};

struct Facts {
  struct Freeing {
    Tick tick = 0, call = 0;  // No call if Python code was running.
    std::string entry;
    size_t size = 0;  // 0 if only the moment is known.
    Tick allocated_in = 0;
    unsigned thread = 0;
  };

  Tick running = 0;             // The innermost call of the failing thread.
  bool in_native_code = false;  // Of that call, and not in Python code that it called.
  ObjectId dying = 0;           // Outside a call: an instance that was being destroyed.
  std::optional<Freeing> freed;
  std::map<ObjectId, SeenObject> objects;
  std::map<Tick, SeenCall> calls;
  std::string drained, drained_by;  // None, True or False, if it has no reference left.

  const SeenObject* object(ObjectId id) const {
    const auto found = objects.find(id);
    return found == objects.end() ? nullptr : &found->second;
  }
  const SeenCall* call(Tick began) const {
    const auto found = calls.find(began);
    return found == calls.end() ? nullptr : &found->second;
  }
  const SeenCall* failing_call() const { return in_native_code ? call(running) : nullptr; }
  const SeenObject* receiver_of(const SeenCall& call) const {
    return call.has_receiver && !call.operands.empty() ? object(call.operands[0]) : nullptr;
  }
};

}  // namespace dangle
