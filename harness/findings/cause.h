// Why a failure happened, as data. diagnose/ derives it from the facts of a run.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace dangle {

enum class Hazard {
  kOwnerDropped,     // The handle does not keep alive the object that it came from,
  kArgumentDropped,  // or an object that it was given.
  kStorageMoved,     // A call on its owner ended the handle's object, in one of three ways.
  kMemberReplaced,
  kErased,
  kCallReturned,  // The handle is to what lasted only as long as the call that gave it.
  kOwnedTwice,    // A result took over memory that its source still has.
  kFreedInsideCall,
  kReferenceTooFew,
  kWeakReferenceLeft,
  kRememberedDead,  // Its module kept a pointer to it.
  kNeverConstructed,
  kConstructorRaised,
  kAllocationRefused,
  kRace,         // Another thread changed or dropped what the call was using.
  kFailedCall,   // Nothing explains it but the call itself.
  kBrokenCheck,  // An assertion of the script, such as on a count that drifts.
};
inline constexpr std::array kHazardNames = {"owner-dropped",
                                            "argument-dropped",
                                            "storage-moved",
                                            "member-replaced",
                                            "erased",
                                            "call-returned",
                                            "owned-twice",
                                            "freed-inside-call",
                                            "reference-too-few",
                                            "weak-reference-left",
                                            "remembered-dead",
                                            "never-constructed",
                                            "constructor-raised",
                                            "allocation-refused",
                                            "race",
                                            "failed-call",
                                            "broken-check"};

enum class Verdict { kBug, kMisuse };
inline constexpr std::array kVerdictNames = {"bug", "misuse"};

// In the order in which reports show them.
enum class BugClass { kLifetime, kConstructor, kRefcount, kLeak, kOther, kArgument };
inline constexpr std::array kClassNames = {"lifetime", "constructor", "refcount",
                                           "leak",     "other",       "argument"};

// kInherited: from a binding framework, or from a library that the package has a copy of.
enum class Origin { kOwn, kInherited };
inline constexpr std::array kOriginNames = {"own", "inherited"};

inline std::string_view name_of(Hazard it) { return kHazardNames.at(static_cast<size_t>(it)); }
inline std::string_view name_of(Verdict it) { return kVerdictNames.at(static_cast<size_t>(it)); }
inline std::string_view name_of(BugClass it) { return kClassNames.at(static_cast<size_t>(it)); }
inline std::string_view name_of(Origin it) { return kOriginNames.at(static_cast<size_t>(it)); }

// Types and calls are named as in "Grid" and "Grid.get_point"; what is not known is empty.
struct Cause {
  Hazard hazard = Hazard::kFailedCall;
  std::string handle;     // The type of the handle that dangled.
  std::string given_by;   // The call that gave it, or that gave it the argument.
  std::string ended_by;   // The call that ended its object, or the type of what was dropped.
  std::string failed_in;  // The call that failed.
  // A profile's or a check's name for all the causes that one fix mends. It stands for the rest.
  std::string folded;

  // The fields that say where the fix belongs. A finding's id is made from it.
  std::string signature() const;
  std::string title() const;
};

}  // namespace dangle
