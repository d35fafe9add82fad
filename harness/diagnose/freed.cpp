#include "diagnose/freed.h"

#include <algorithm>
#include <ranges>

#include "diagnose/ancestry.h"
#include "diagnose/rules.h"

namespace dangle {
namespace {

using Reach = SeenObject::Reach;

class FreedRules : Rules {
 public:
  FreedRules(const Failure& failure, Diagnosis& result) : Rules(failure, result) {}

  bool run() {
    if (!facts_.freed) return false;
    if (is_weakly_held() || is_seen_by_finalizer() || is_dead_container() || is_owned_twice())
      return true;
    // A caller holds its arguments, and an instance owns what it releases as it dies.
    const auto was_owned = [&](const SeenObject& it) {
      return it.is_in_freed_block && !it.is_native &&
             (dying_ || (facts_.freed->call && it.released_by == facts_.freed->entry));
    };
    if (std::ranges::any_of(facts_.objects | std::views::values, was_owned) && is_miscounted())
      return true;
    return std::ranges::any_of(suspects(), [&](auto* from) { return is_dropped(*from); }) ||
           is_inside_call() || is_remembered_by_module() || is_miscounted() || is_ended_by_call() ||
           is_dropped_unseen();
  }

 private:
  // Those that may have led to the freed memory, the likeliest first.
  std::vector<const SeenObject*> suspects() const {
    std::vector<const SeenObject*> objects = failing_operands();
    const size_t operands = objects.size();
    for (const SeenObject& object : facts_.objects | std::views::values | std::views::reverse)
      if (object.reach != Reach::kNone && !std::ranges::count(objects, &object))
        objects.push_back(&object);
    const auto rank = [&, given = objects](const SeenObject* object) {
      const int nearness = object->reach == Reach::kDirect     ? 0
                           : object->reach == Reach::kIndirect ? 1
                                                               : 2;
      return std::pair(nearness, std::ranges::find(given, object) - given.begin());
    };
    std::ranges::sort(objects.begin(), objects.begin() + operands, {}, rank);
    std::ranges::sort(objects.begin() + operands, objects.end(), {}, rank);
    return objects;
  }

  bool was_alive_at_the_free(const Tie& tie) const {
    const SeenObject& object = *tie.holder;
    const Tick freed = facts_.freed->tick;
    if (std::max(object.given_in, object.made_in) > freed || (object.died && object.died <= freed))
      return false;
    // One that kept its target alive can have let go of it only by dying itself.
    return !(died_at_the_free(facts_, object) && tie.is_kept);
  }

  // An iterator's type has no name of its own, so its items are named after what gave it.
  std::string name_of_giver(const SeenObject& object, std::string entry) const {
    const SeenObject* source = object.has_receiver ? facts_.object(object.sources[0]) : nullptr;
    if (entry == object.giver && last_word(entry) == "__next__" && source &&
        !source->giver.empty() && last_word(source->giver) != "__init__")
      return source->giver + ".__next__";
    return entry;
  }

  bool is_dropped(const SeenObject& from) {
    const SeenObject* first_to_die = nullptr;
    Path path;
    for (const SeenObject& object : facts_.objects | std::views::values) {
      if (!died_at_the_free(facts_, object) || (first_to_die && first_to_die->died < object.died))
        continue;
      Path found =
          path_from(facts_, from, facts_.freed->tick, [&](auto& each) { return &each == &object; });
      if (found.empty()) continue;
      first_to_die = &object;
      path = std::move(found);
    }
    // The link that failed is the one nearest to the owner whose holder lived on.
    const auto upwards = path | std::views::reverse;
    const auto tie =
        std::ranges::find_if(upwards, [&](auto& it) { return was_alive_at_the_free(it); });
    if (tie == upwards.end() || (tie->is_kept && tie->target->is_in_freed_block)) return false;
    cause_.given_by = name_of_giver(*tie->holder, tie->entry);
    cause_.ended_by = first_to_die->type;
    result_.owner = first_to_die;
    return conclude(tie->is_owner ? Hazard::kOwnerDropped : Hazard::kArgumentDropped,
                    BugClass::kLifetime, tie->holder);
  }

  bool is_inside_call() {
    const SeenCall* outermost = nullptr;
    for (const SeenCall* call = failing_; call; call = facts_.call(call->outer))
      if (call == failing_ || call->began == facts_.freed->call) outermost = call;
    if (!outermost || outermost->began > facts_.freed->tick) return false;
    cause_.failed_in = outermost->entry;
    cause_.ended_by = facts_.freed->entry;
    result_.blamed = facts_.call(facts_.freed->call);
    return conclude(Hazard::kFreedInsideCall, BugClass::kLifetime, facts_.receiver_of(*outermost));
  }

  // A call was releasing a value, and a finalizer came back to the same receiver meanwhile.
  bool is_seen_by_finalizer() {
    const auto objects = facts_.objects | std::views::values;
    const auto value = std::ranges::find_if(
        objects, [](auto& it) { return it.is_in_freed_block && !it.is_native; });
    if (value == objects.end()) return false;
    for (const SeenCall& inner : facts_.calls | std::views::values) {
      const SeenCall* outer = facts_.call(inner.outer);
      const SeenObject* receiver = outer ? facts_.receiver_of(*outer) : nullptr;
      if (!receiver || receiver != facts_.receiver_of(inner) || inner.result != (*value).id ||
          outer->began > facts_.freed->tick || (outer->ended && outer->ended < facts_.freed->tick))
        continue;
      cause_.failed_in = outer->entry;
      return conclude(Hazard::kFreedInsideCall, BugClass::kLifetime, receiver);
    }
    return false;
  }

  // One call let go of the object, and a later one on the same receiver still went to it.
  bool is_remembered(const SeenObject& object, const SeenCall* ender) const {
    const SeenObject* receiver = ender ? facts_.receiver_of(*ender) : nullptr;
    return receiver && failing_ && failing_ != ender && facts_.receiver_of(*failing_) == receiver &&
           receiver->reach != Reach::kNone && object.released_by.empty() &&
           !std::ranges::count(failing_->operands, object.id);
  }

  // The freed block is itself an object that passed through the binding.
  bool is_miscounted() {
    for (const SeenObject& object : facts_.objects | std::views::values) {
      if (!object.is_in_freed_block || !died_at_the_free(facts_, object)) continue;
      const SeenCall* ender = facts_.call(facts_.freed->call);
      // A call may rightly release what its receiver held, and leave a third handle dangling.
      if (ender && !dying_ && object.returned_by.empty() &&
          !std::ranges::count(ender->operands, object.id) && object.released_by.empty() &&
          std::ranges::count(suspects(), Reach::kDirect, &SeenObject::reach))
        return false;
      if (is_remembered(object, ender)) return false;
      for (const std::string* entry : {&object.released_by, &object.returned_by, &object.giver}) {
        if (entry->empty()) continue;
        cause_.ended_by = *entry;
        return conclude(Hazard::kReferenceTooFew, BugClass::kRefcount, &object);
      }
    }
    return false;
  }

  // What the changed object gave, from which `from` was then taken.
  const SeenObject* child_of(const SeenObject& owner, const SeenObject& from) const {
    const Path path =
        path_from(facts_, from, facts_.freed->tick, [&](auto& it) { return &it == &owner; });
    for (auto tie = path.rbegin(); tie != path.rend(); ++tie) {
      const auto below = std::next(tie);
      if (below != path.rend() && last_word(below->entry) == "__next__" &&
          below->holder->given_in <= facts_.freed->tick)
        continue;
      if (tie->holder->given_in <= facts_.freed->tick) return tie->holder;
    }
    return nullptr;
  }

  // A view of a buffer is made and read by Python, so only the call that filled it is seen.
  std::string exporter_among(const std::vector<const SeenObject*>& owners) const {
    for (const SeenCall& call : facts_.calls | std::views::values)
      if (last_word(call.entry) == "__buffer__" &&
          std::ranges::count(owners, facts_.receiver_of(call)))
        return call.entry;
    return "";
  }

  bool is_ended_by_call() {
    const Facts::Freeing& freed = *facts_.freed;
    if (!freed.call) return false;
    const SeenCall* call = result_.blamed = facts_.call(freed.call);
    const std::vector<const SeenObject*> owners = operands_of(call);
    std::vector<const SeenObject*> handles = suspects();
    // A container still has pointers to what it has moved, but it is the item that dangles.
    if (handles.size() > 1 && call && handles[0] == facts_.receiver_of(*call) &&
        handles[1]->reach == Reach::kDirect)
      std::swap(handles[0], handles[1]);
    const SeenObject* handle = nullptr;
    for (const SeenObject* from : handles) {
      for (const SeenObject* owner : owners) {
        if (handle) break;
        const bool is_outranked = from != handles[0] && handles[0]->reach == Reach::kDirect;
        handle = from == owner && from->reach != Reach::kNone && !is_outranked
                     ? from
                     : child_of(*owner, *from);
        if (handle) result_.owner = owner;
      }
    }
    if (!handle && !handles.empty() &&
        (handles[0]->reach != Reach::kNone || std::ranges::count(owners, handles[0])))
      handle = handles[0];
    // A call that reads past the end of an array can land on what an unrelated one has freed.
    if (!handle && failing_ && freed.allocated_in == freed.call) return false;
    cause_.ended_by = freed.entry;
    cause_.given_by =
        handle ? name_of_giver(*handle, giver_of(facts_, *handle)) : exporter_among(owners);
    if (handle && freed.allocated_in == freed.call && handle != result_.owner &&
        (handle->made_in == freed.call || handle->given_in == freed.call) &&
        !(call && call->purpose == SeenCall::Purpose::kInit))
      return conclude(Hazard::kCallReturned, BugClass::kLifetime, handle);
    const bool grew = call && freed.size && call->largest > freed.size;
    const bool replaces = call && (call->purpose == SeenCall::Purpose::kSet ||
                                   call->purpose == SeenCall::Purpose::kInit || owners.size() > 1);
    const bool builds = call && call->purpose == SeenCall::Purpose::kInit;
    return conclude(grew && !(call->purpose == SeenCall::Purpose::kSet) ? Hazard::kStorageMoved
                    : replaces                                          ? Hazard::kMemberReplaced
                                                                        : Hazard::kErased,
                    builds ? BugClass::kConstructor : BugClass::kLifetime, handle);
  }

  // The last that took the object and gave nothing, and so may have kept it in its module.
  const SeenCall* function_given(const SeenObject& object) const {
    for (const SeenCall& call : facts_.calls | std::views::values | std::views::reverse)
      if (!call.has_receiver && !call.result && !call.raised &&
          call.purpose == SeenCall::Purpose::kCall && std::ranges::count(call.operands, object.id))
        return &call;
    return nullptr;
  }

  // The failing call was given nothing that is as old as the object which died.
  bool is_remembered_by_module() {
    const auto is_older = [&](const SeenObject* it) {
      return it->is_native && it->given_in <= facts_.freed->tick;
    };
    if (facts_.freed->call || !failing_ || std::ranges::any_of(suspects(), is_older)) return false;
    for (const SeenObject& it : facts_.objects | std::views::values)
      if (it.is_native && died_at_the_free(facts_, it) && it.returned_by.empty() &&
          it.released_by.empty() && !it.has_receiver && !function_given(it))
        return conclude(Hazard::kRememberedDead, BugClass::kLifetime, &it);
    return false;
  }

  // Python code freed the memory, and nothing ties the handle to what died then.
  bool is_dropped_unseen() {
    const std::vector<const SeenObject*> handles = suspects();
    if (facts_.freed->call || handles.empty()) return false;
    const SeenObject* handle = handles[0];
    while (handle->given_in > facts_.freed->tick && !handle->sources.empty() &&
           facts_.object(handle->sources[0]))
      handle = facts_.object(handle->sources[0]);
    for (const SeenObject& object : facts_.objects | std::views::values)
      if (died_at_the_free(facts_, object) && (!result_.owner || object.died < result_.owner->died))
        result_.owner = &object;
    if (result_.owner) cause_.ended_by = result_.owner->type;
    if (const SeenCall* setter = result_.owner ? function_given(*result_.owner) : nullptr) {
      conclude(Hazard::kArgumentDropped, BugClass::kLifetime, handle);
      cause_.handle = setter->entry.substr(0, setter->entry.rfind('.'));
      cause_.given_by = setter->entry;
      return true;
    }
    // Nothing died, so Python has resized or emptied an argument, such as a bytearray.
    const auto is_pythons = [](const SeenObject& it) { return !it.is_native && !it.died; };
    if (const Path path = path_from(facts_, *handle, facts_.freed->tick, is_pythons);
        !result_.owner && !path.empty() && !path.back().is_owner) {
      cause_.given_by = path.back().entry;
      return conclude(Hazard::kArgumentDropped, BugClass::kLifetime, path.back().holder);
    }
    cause_.given_by = name_of_giver(*handle, giver_of(facts_, *handle));
    return conclude(Hazard::kOwnerDropped, BugClass::kLifetime, handle);
  }

  // Where Python keeps a dead list, tuple or dictionary for reuse, only what it held is seen to be
  // freed.
  bool is_dead_container() {
    for (const SeenObject* it : suspects()) {
      if ((it->type != "list" && it->type != "tuple" && it->type != "dict") ||
          it->returned_by.empty() || it->reach == Reach::kNone)
        continue;
      cause_.ended_by = it->returned_by;
      return conclude(Hazard::kReferenceTooFew, BugClass::kRefcount, it);
    }
    return false;
  }

  // What died was not the failing handle's owner, but something that the handle gave out.
  bool is_owned_twice() {
    const SeenObject* dead = nullptr;
    for (const SeenObject& object : facts_.objects | std::views::values)
      if (died_at_the_free(facts_, object) && (!dead || object.died < dead->died)) dead = &object;
    if (!dead || !dead->is_native || dead->is_in_freed_block || !dead->has_receiver ||
        facts_.freed->call || facts_.freed->allocated_in >= dead->given_in)
      return false;
    const SeenObject* source = facts_.object(dead->sources[0]);
    if (!std::ranges::count(failing_operands(), source) || (dead->kept_sources & 1)) return false;
    conclude(Hazard::kOwnedTwice, BugClass::kLifetime, source);
    result_.owner = dead;
    cause_.handle = dead->type;
    cause_.given_by = name_of_giver(*dead, dead->giver);
    return true;
  }

  bool is_weakly_held() {
    for (const SeenObject& object : facts_.objects | std::views::values)
      if (object.is_in_freed_block && object.left_weak_references)
        return conclude(Hazard::kWeakReferenceLeft, BugClass::kLifetime, &object);
    return false;
  }
};

}  // namespace

bool explain_freed(const Failure& failure, Diagnosis& result) {
  return FreedRules(failure, result).run();
}

}  // namespace dangle
