#include "search/groups.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "diagnose/ancestry.h"
#include "ownership/suspect.h"

namespace dangle {
namespace {

constexpr size_t kFewestMembers = 5;
constexpr std::string_view kDriftIn = "reference count drift in ", kLeakIn = "leak in ";
constexpr std::string_view kUnreleasedClass = "instances never release their class";
constexpr double kLeastShared = 0.7;

std::string_view owner_of(std::string_view entry) { return entry.substr(0, entry.rfind('.')); }

bool is_class(std::string_view name) {
  return !last_word(name).empty() && std::isupper(static_cast<unsigned char>(last_word(name)[0]));
}

// Copying and pickling call one another, and a generator's body belongs to the call that gave it.
std::string source_of_drift(const std::string& entry) {
  constexpr std::array kCopiers = {"__copy__", "__deepcopy__", "__reduce__", "__getstate__",
                                   "__setstate__"};
  if (std::ranges::count(kCopiers, last_word(entry)))
    return std::string(owner_of(entry)) + ".__copy__";
  return entry.substr(0, entry.find(".generator.__next__"));
}

using Members = std::set<std::string_view>;

// As those of a template's instances are.
bool differ_only_at_the_end(std::string_view one, std::string_view other) {
  const auto shared = std::ranges::mismatch(one, other).in1 - one.begin();
  return shared >= kLeastShared * std::max(one.size(), other.size());
}

bool are_alike(const Members& one, const Members& other) {
  std::vector<std::string_view> shared;
  std::ranges::set_intersection(one, other, std::back_inserter(shared));
  const auto named =
      std::ranges::count_if(shared, [](auto name) { return !name.starts_with("__"); });
  return shared.size() >= kFewestMembers && named >= 2 &&
         shared.size() >= kLeastShared * (one.size() + other.size() - shared.size());
}

}  // namespace

Groups::Groups(const Catalogue& catalogue) {
  std::map<std::string_view, Members> classes;
  for (const std::string& entry : catalogue.api)
    classes[last_word(owner_of(entry))].insert(last_word(entry));
  std::vector<std::string_view> firsts;
  for (const auto& [name, members] : classes) {
    const auto first = std::ranges::find_if(firsts, [&](auto each) {
      return are_alike(classes[each], members) ||
             (classes[each] == members && differ_only_at_the_end(each, name));
    });
    patterns_.emplace(name, first == firsts.end() ? firsts.emplace_back(name) : *first);
  }
}

std::string Groups::pattern_of(std::string_view type) const {
  const auto found = patterns_.find(last_word(type));
  return found == patterns_.end() ? std::string(type) : found->second;
}

std::string Groups::pattern_of_entry(std::string_view entry) const {
  const bool is_item =
      last_word(entry) == "__next__" && !patterns_.contains(last_word(owner_of(entry)));
  return (is_item && entry != owner_of(entry) ? pattern_of_entry(owner_of(entry))
                                              : pattern_of(owner_of(entry))) +
         "." + std::string(last_word(entry));
}

uint64_t Groups::of(const Cause& cause) const {
  // A miscount shows as a count that drifts, as a leak, or as an object that dies too soon.
  for (const std::string_view prefix : {kDriftIn, kLeakIn})
    if (cause.folded.starts_with(prefix))
      return of({.hazard = Hazard::kReferenceTooFew,
                 .ended_by = source_of_drift(cause.folded.substr(prefix.size()))});
  if (cause.folded.starts_with(kUnreleasedClass)) return hash_cause(kUnreleasedClass);
  // No call of the binding is seen as a generator runs, so the search names such a failure.
  if (const size_t end = cause.folded.find(".generator after "); end != std::string::npos)
    return hash_cause(pattern_of_entry(cause.folded.substr(0, end)) + " generator");
  if (!cause.folded.empty()) return 0;
  const auto with = [&](const std::string& text) {
    return hash_cause(text, hash_cause(name_of(cause.hazard)));
  };
  if (cause.ended_by == cause.handle + ".__setstate__" && cause.hazard == Hazard::kMemberReplaced)
    return of({.hazard = Hazard::kConstructorRaised, .handle = cause.handle});
  switch (cause.hazard) {
    case Hazard::kOwnerDropped:
    case Hazard::kArgumentDropped:
    case Hazard::kOwnedTwice:
      return with(pattern_of_entry(cause.given_by));
    // The handle points into storage that its owner may give up, whichever call does that.
    case Hazard::kStorageMoved:
    case Hazard::kMemberReplaced:
    case Hazard::kErased:
      return hash_cause(cause.given_by.empty() ? pattern_of(owner_of(cause.ended_by))
                                               : pattern_of(owner_of(cause.given_by)) + " " +
                                                     pattern_of(cause.handle));
    case Hazard::kNeverConstructed:
    case Hazard::kConstructorRaised:
      return hash_cause(pattern_of(cause.handle) + " unbuilt");
    case Hazard::kWeakReferenceLeft:
    case Hazard::kRememberedDead:
      return with(pattern_of(cause.handle));
    case Hazard::kCallReturned:
    case Hazard::kReferenceTooFew:
    case Hazard::kAllocationRefused:
      return with(pattern_of_entry(cause.ended_by));
    // A change that takes no lock races with every other call.
    case Hazard::kRace:
      return with(pattern_of_entry(cause.ended_by.empty() ? cause.failed_in : cause.ended_by));
    // One empty or unchecked object spoils most of its methods.
    case Hazard::kFailedCall:
      return is_class(owner_of(cause.failed_in)) ? with(pattern_of(owner_of(cause.failed_in))) : 0;
    default:
      return with(pattern_of_entry(cause.failed_in));
  }
}

}  // namespace dangle
