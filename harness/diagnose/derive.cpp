#include "diagnose/derive.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <regex>

#include "diagnose/ancestry.h"
#include "diagnose/freed.h"
#include "diagnose/race.h"
#include "diagnose/rules.h"
#include "logs/log_line.h"

namespace dangle {
namespace {

using Construction = SeenObject::Construction;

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

class Derivation : Rules {
 public:
  Derivation(const Failure& failure, Diagnosis& result) : Rules(failure, result) {}

  void run() {
    if (failing_) cause_.failed_in = failing_->entry;
    if (dying_) cause_.failed_in = dying_->type + ".__del__";
    if (failure_.is_check)
      name_check();
    else if (!(is_drained() || is_after_refusal() || is_unbuilt() || is_race() ||
               explain_freed(failure_, result_)))
      blame_call();
    apply_profiles(failure_, result_);
    for (std::string* name :
         {&cause_.handle, &cause_.given_by, &cause_.ended_by, &cause_.failed_in, &result_.member})
      *name = public_name(*name);
  }

 private:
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
                        object.shares_new && object.reach == SeenObject::Reach::kNone))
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

Diagnosis derive(const Failure& failure) {
  Diagnosis result;
  Derivation(failure, result).run();
  return result;
}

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
