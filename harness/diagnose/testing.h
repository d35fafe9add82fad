// Writes down the facts of a run as the tap would, one event at a time. For unit tests.
#pragma once

#include "findings/failure.h"

namespace dangle {

class Events {
 public:
  using Operands = std::vector<ObjectId>;

  // A method's receiver is the first of its operands.
  SeenCall& call(const std::string& entry, const Operands& operands) {
    latest_call_ = ++clock_;
    SeenCall& added = facts_.calls[clock_] = {
        .entry = entry, .began = clock_, .operands = operands, .has_receiver = !operands.empty()};
    added.ended = ++clock_;
    return added;
  }

  // The result of a method. With `keeps`, the result holds a reference to the receiver.
  ObjectId get(const std::string& type, const std::string& entry, const Operands& operands,
               bool keeps = false) {
    SeenCall& giver = call(entry, operands);
    SeenObject& result = add(type);
    result.giver = entry;
    result.given_in = giver.began;
    result.sources = operands;
    result.has_receiver = giver.has_receiver;
    result.kept_sources = keeps;
    return giver.result = result.id;
  }

  ObjectId construct(const std::string& type, const Operands& arguments = {}) {
    SeenObject& made = object(get(type, type + ".__init__", arguments));
    made.has_receiver = facts_.calls[made.given_in].has_receiver = false;
    made.construction = SeenObject::Construction::kDone;
    return made.id;
  }

  // One that no entry point gave, as after __new__ alone.
  SeenObject& add(const std::string& type) {
    const auto id = static_cast<ObjectId>(facts_.objects.size() + 1);
    return facts_.objects[id] = {.id = id, .type = type, .is_native = true};
  }

  // The last reference goes, and with the object goes the memory that will be used.
  void drop(ObjectId id) {
    facts_.freed = {.tick = clock_, .size = kBlockSize};
    object(id).last_call_before_death = latest_call_;
    object(id).died = ++clock_;
  }

  // A call frees the memory that will be used.
  SeenCall& free_in(const std::string& entry, const Operands& operands) {
    SeenCall& ender = call(entry, operands);
    facts_.freed = {ender.began, ender.began, entry, kBlockSize};
    return ender;
  }

  // The call fails. If memory was freed, its first operand points there.
  Failure fail_in(const std::string& entry, const Operands& operands) {
    if (facts_.freed && !operands.empty()) object(operands[0]).reach = SeenObject::Reach::kDirect;
    return fail_in(call(entry, operands));
  }

  Failure fail_in(const SeenCall& running) {
    facts_.running = running.began;
    facts_.in_native_code = true;
    return {.kind = facts_.freed ? Kind::kUseAfterFree : Kind::kCrash, .facts = facts_};
  }

  SeenObject& object(ObjectId id) { return facts_.objects.at(id); }
  const Facts& facts() const { return facts_; }

  static constexpr size_t kBlockSize = 64;

 private:
  Facts facts_;
  Tick clock_ = 0, latest_call_ = 0;
};

}  // namespace dangle
