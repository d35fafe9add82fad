#include "diagnose/derive.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <regex>

#include "diagnose/ancestry.h"
#include "diagnose/race.h"
#include "logs/log_line.h"

namespace dangle {
namespace {

using Construction = SeenObject::Construction;
using Reach = SeenObject::Reach;

// Without the private modules on the way, which users do not write and releases rename. The
// innermost of several stays, since it is then all that tells one extension from its neighbours.
std::string public_name(std::string_view name) {
  // Cython names the module of its generators after its own version.
  if (name.starts_with("_cython_")) name = last_word(name);
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(name, '.')) words.emplace_back(word.begin(), word.end());
  const auto is_private = [&](size_t at) {
    return at > 0 && at + 1 < words.size() && words[at].size() > 1 && words[at][0] == '_' &&
           !std::isupper(words[at][1]);
  };
  std::string kept;
  for (size_t at = 0; at < words.size(); ++at) {
    const bool tells_apart =
        is_private(at) && is_private(at - 1) && !is_private(at + 1) &&
        (at + 2 == words.size() || (!words[at + 1].empty() && std::isupper(words[at + 1][0])));
    if (!is_private(at) || tells_apart) kept.append(at == 0 ? "" : ".").append(words[at]);
  }
  return kept;
}

class Derivation {
 public:
  explicit Derivation(const Failure& failure)
      : failure_(failure), facts_(failure.facts), failing_(facts_.failing_call()) {}

  Diagnosis run() {
    if (failing_) cause_.failed_in = failing_->entry;
    if (dying_) cause_.failed_in = dying_->type + ".__del__";
    if (failure_.is_check)
      name_check();
    else if (!(is_drained() || is_after_refusal() || is_unbuilt() || is_race() || is_freed()))
      blame_call();
    apply_profiles(failure_, result_);
    for (std::string* name :
         {&cause_.handle, &cause_.given_by, &cause_.ended_by, &cause_.failed_in, &result_.member})
      *name = public_name(*name);
    return result_;
  }

 private:
  bool conclude(Hazard hazard, BugClass bug_class, const SeenObject* handle) {
    cause_.hazard = hazard;
    result_.bug_class = bug_class;
    result_.handle = handle;
    if (handle) cause_.handle = handle->type;
    return true;
  }

  void name_check() {
    conclude(Hazard::kBrokenCheck, usual_class(failure_.kind), nullptr);
    const std::string& detail = failure_.detail;
    const size_t open = detail.rfind(" (");
    result_.is_explained = open != std::string::npos && detail.ends_with(')');
    cause_.folded = result_.is_explained ? detail.substr(open + 2, detail.size() - open - 3)
                                         : fmt::format("{}: {}", name_of(failure_.kind), detail);
    if (!cause_.folded.starts_with(kMisuseMark)) return;
    cause_.folded.erase(0, kMisuseMark.size());
    result_.verdict = Verdict::kMisuse;
  }

  bool is_drained() {
    if (facts_.drained.empty()) return false;
    cause_.handle = facts_.drained;
    cause_.ended_by = facts_.drained_by;
    return conclude(Hazard::kReferenceTooFew, BugClass::kRefcount, nullptr);
  }

  bool is_after_refusal() {
    for (const SeenCall& call : facts_.calls | std::views::values | std::views::reverse) {
      if (!call.was_refused) continue;
      cause_.ended_by = call.entry;
      result_.blamed = &call;
      const bool builds =
          call.purpose == SeenCall::Purpose::kInit || call.purpose == SeenCall::Purpose::kNew;
      return conclude(Hazard::kAllocationRefused,
                      builds ? BugClass::kConstructor : BugClass::kLifetime, nullptr);
    }
    return false;
  }

  bool is_race() {
    const std::optional<Race> race = find_race(facts_);
    if (!race) return false;
    cause_.failed_in = race->victim->entry;
    if (race->rival) cause_.ended_by = race->rival->entry;
    return conclude(Hazard::kRace, BugClass::kLifetime, facts_.receiver_of(*race->victim));
  }

  std::vector<const SeenObject*> operands_of(const SeenCall* call) const {
    std::vector<const SeenObject*> operands;
    for (const ObjectId id : call ? call->operands : std::vector<ObjectId>())
      if (const SeenObject* object = facts_.object(id)) operands.push_back(object);
    return operands;
  }

  std::vector<const SeenObject*> failing_operands() const {
    return dying_ ? std::vector{dying_} : operands_of(failing_);
  }

  // The failing call's operands, or else those of the call that made a broken one from them.
  bool is_unbuilt() {
    std::vector<const SeenObject*> objects = failing_operands();
    if (failing_ && failing_->purpose == SeenCall::Purpose::kInit && failing_->has_receiver &&
        !objects.empty() && objects[0]->construction == Construction::kUnseen)
      objects.erase(objects.begin());
    for (size_t at = 0; at < objects.size() && at < facts_.objects.size(); ++at) {
      const SeenObject& object = *objects[at];
      const bool never_ran = object.construction == Construction::kUnseen && !object.made_in &&
                             (object.needs_init || object.shares_new) && !facts_.freed;
      // A framework's empty instance is read all over, so what is then touched says nothing.
      if (never_ran || (object.construction == Construction::kUnseen && !object.made_in &&
                        object.shares_new && object.reach == Reach::kNone))
        return conclude(Hazard::kNeverConstructed, BugClass::kConstructor, &object);
      if (object.construction == Construction::kRaised)
        return conclude(Hazard::kConstructorRaised, BugClass::kConstructor, &object);
      if (const SeenObject* source =
              object.has_receiver ? facts_.object(object.sources[0]) : nullptr)
        objects.push_back(source);
    }
    return is_freed_by_failed_constructor();
  }

  // What a constructor freed as it raised is freed again with the instance.
  bool is_freed_by_failed_constructor() {
    const SeenCall* call = facts_.freed ? facts_.call(facts_.freed->call) : nullptr;
    const SeenObject* object = call && call->raised ? facts_.receiver_of(*call) : nullptr;
    return object && object->construction == Construction::kRaised &&
           conclude(Hazard::kConstructorRaised, BugClass::kConstructor, object);
  }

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

  bool is_freed() {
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

  // What an assertion or a fatal error said, without the numbers that differ from run to run.
  std::string last_words() const {
    const size_t start = failure_.detail.find("Assertion");
    if (start == std::string::npos) return "";
    static const std::regex noise("[^A-Za-z_]+");
    return ", " + std::regex_replace(failure_.detail.substr(start, 80), noise, " ");
  }

  void blame_call() {
    conclude(Hazard::kFailedCall, usual_class(failure_.kind), nullptr);
    if (dying_) return;
    if (!failing_) {
      result_.is_explained = false;
      cause_.folded = fmt::format("{} outside any call{}", name_of(failure_.kind), last_words());
      return;
    }
    const SeenCall* blamed = failing_;
    // Printing is the first thing to trip over an object that a factory has built wrongly.
    const SeenObject* receiver = facts_.receiver_of(*failing_);
    const std::string_view member = last_word(failing_->entry);
    if (const SeenCall* maker = receiver ? facts_.call(receiver->given_in) : nullptr;
        maker && !maker->has_receiver && (member == "__repr__" || member == "__str__"))
      blamed = maker;
    result_.blamed = blamed;
    cause_.failed_in = blamed->entry;
    const bool has_arguments = blamed->given_none || blamed->given_number || blamed->given_text ||
                               blamed->operands.size() > size_t{blamed->has_receiver};
    result_.bug_class = has_arguments ? BugClass::kArgument : BugClass::kOther;
    // A constructor that gives up midway may clean up what it had not yet set.
    if ((blamed->purpose == SeenCall::Purpose::kInit ||
         blamed->purpose == SeenCall::Purpose::kNew) &&
        (failure_.kind == Kind::kUninitialized || failure_.kind == Kind::kDoubleFree))
      result_.bug_class = BugClass::kConstructor;
  }

  const Failure& failure_;
  const Facts& facts_;
  const SeenCall* const failing_;
  const SeenObject* const dying_ = failure_.is_check ? nullptr : facts_.object(facts_.dying);
  Diagnosis result_;
  Cause& cause_ = result_.cause;
};

// A detector sees only where a pointer led; the cause tells what that amounts to.
Kind kind_of(const Failure& failure, const Cause& cause) {
  if (failure.kind != Kind::kCrash && failure.kind != Kind::kAbort) return failure.kind;
  if (cause.hazard == Hazard::kReferenceTooFew) return Kind::kRefcount;
  const bool is_unbuilt =
      cause.hazard == Hazard::kNeverConstructed || cause.hazard == Hazard::kConstructorRaised;
  return is_unbuilt ? Kind::kUninitialized : failure.kind;
}

}  // namespace

Diagnosis derive(const Failure& failure) { return Derivation(failure).run(); }

std::string declared(std::string_view script, std::string_view key) {
  const std::string label = fmt::format("# {}: ", key);
  while (script.starts_with('#')) {
    const std::string_view line = script.substr(0, script.find('\n'));
    if (line.starts_with(label)) {
      return std::string(log_line::trim(log_line::clean(line.substr(label.size(), 200))));
    }
    script.remove_prefix(std::min(line.size() + 1, script.size()));
  }
  return "";
}

Finding diagnose(const Failure& failure, std::string_view script) {
  Diagnosis found = derive(failure);
  const std::string named = declared(script, "cause");
  if (!found.is_explained && !named.empty()) {
    found.cause.folded = named;
    found.verdict = declared(script, "verdict") == "misuse" ? Verdict::kMisuse : Verdict::kBug;
  }
  Finding finding{.cause = found.cause.signature(),
                  .title = found.cause.title(),
                  .verdict = found.verdict,
                  .bug_class = found.bug_class,
                  .origin = found.origin,
                  .diagnosis = found.cause};
  finding.id = finding_id(finding.cause);
  if (!found.member.empty()) finding.also_in = {found.member};
  finding.failure = failure;
  finding.failure.kind = kind_of(failure, found.cause);
  return finding;
}

}  // namespace dangle
