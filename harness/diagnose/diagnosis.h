// A cause with its labels, and what profiles add to it. Profiles define the functions declared
// here.
#pragma once

#include "findings/cause.h"
#include "findings/failure.h"

namespace dangle {

struct Diagnosis {
  Cause cause;
  Verdict verdict = Verdict::kBug;
  BugClass bug_class = BugClass::kOther;
  Origin origin = Origin::kOwn;
  bool is_explained = true;  // Otherwise no call of a binding plays a part in it.
  std::string member;        // Of a folded cause: the class in which it showed this time.

  // Into the failure's facts; null where there is none.
  const SeenObject* handle = nullptr;  // The one that dangled, or was not built.
  const SeenObject* owner = nullptr;   // What was dropped, or was changed by a call.
  const SeenCall* blamed = nullptr;    // The call that ended the object, or else that is at fault.
};

// Lets each profile fold causes that one fix mends, and set the verdict and the origin.
void apply_profiles(const Failure& failure, Diagnosis& diagnosis);

// The ids that release 0.1 gave this failure of `script` under stress and repro.
std::vector<std::string> released_ids(const Failure& failure, std::string_view script);

// For matching a log, which has only frames. How a native function ends an object's life, as a word
// that is the same for the same way; and the Python name of a native function. Empty if not known.
std::string_view freeing_named_by(const Site& freed);
std::string python_name_of(std::string_view function);
std::string_view handle_that_has(std::string_view member);  // As causes call it.

}  // namespace dangle
