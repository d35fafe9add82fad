// What holds for any binding: the calls that destroy on purpose, and the faults of frameworks.
#include "profiles/causes.h"

#include <algorithm>
#include <ranges>

#include "diagnose/ancestry.h"

namespace dangle {
namespace {

// Not `close`, `clear` or `remove`: in Python these leave objects that are safe to touch.
bool destroys_on_purpose(std::string_view member) {
  return member == "erase" || member == "destroy" || member == "free" || member == "dispose";
}

bool is_private(std::string_view entry) {
  const std::string_view member = last_word(entry);
  return member.starts_with('_') && !member.ends_with("__");
}

bool is_never_constructed(const SeenObject& object) {
  return object.construction == SeenObject::Construction::kUnseen && !object.made_in &&
         (object.needs_init || object.shares_new);
}

// A buffer is read by Python or NumPy, in no call of the binding. If its pointer was never set,
// the fault is that of the unbuilt object which exported it.
void blame_unbuilt_exporter(const Failure& failure, Diagnosis& diagnosis) {
  if (diagnosis.is_explained || failure.kind != Kind::kUninitialized) return;
  for (const SeenCall& call : failure.facts.calls | std::views::values | std::views::reverse) {
    const SeenObject* exporter = failure.facts.receiver_of(call);
    if (last_word(call.entry) != "__buffer__" || call.raised || !exporter || exporter->died ||
        !is_never_constructed(*exporter))
      continue;
    diagnosis = {.cause = {.hazard = Hazard::kNeverConstructed, .handle = exporter->type},
                 .bug_class = BugClass::kConstructor,
                 .handle = exporter};
    return;
  }
}

}  // namespace

void fold_generic(const Failure& failure, Diagnosis& diagnosis) {
  blame_unbuilt_exporter(failure, diagnosis);
  Cause& cause = diagnosis.cause;
  const SeenCall* failing = failure.facts.failing_call();
  const SeenCall* blamed = diagnosis.blamed;
  if (cause.hazard == Hazard::kNeverConstructed) {
    if (!diagnosis.handle->is_subclass) diagnosis.verdict = Verdict::kMisuse;
    if (!diagnosis.handle->shares_new) return;
    cause.folded = "pybind11 instance whose constructor never ran";
    diagnosis.origin = Origin::kInherited;
    diagnosis.member = cause.handle;
  } else if (cause.hazard == Hazard::kConstructorRaised && diagnosis.handle->shares_new &&
             !failure.facts.freed) {
    cause.folded = "pybind11 instance whose constructor never ran";
    diagnosis.origin = Origin::kInherited;
    diagnosis.member = cause.handle;
  } else if (const SeenObject* built = blamed ? failure.facts.receiver_of(*blamed) : nullptr;
             cause.hazard == Hazard::kAllocationRefused && built && built->shares_new &&
             blamed->purpose == SeenCall::Purpose::kInit && !failing) {
    // The instance points to its object only once the package's constructor has returned.
    cause.folded = "pybind11 instance that could not be registered for lack of memory";
    diagnosis.origin = Origin::kInherited;
    diagnosis.member = built->type;
  } else if (cause.hazard == Hazard::kFailedCall && failing && failing->lacks_receiver &&
             failing->given_none) {
    cause.folded = "None passed as self";
    diagnosis.origin = Origin::kInherited;
    diagnosis.member = cause.failed_in.substr(0, cause.failed_in.rfind('.'));
  } else if (failing && blamed && blamed != failing && blamed->operands.size() == 1 &&
             !blamed->given_number && !blamed->given_text &&
             destroys_on_purpose(last_word(blamed->entry)) &&
             cause.hazard != Hazard::kFreedInsideCall &&
             cause.hazard != Hazard::kAllocationRefused) {
    cause.hazard = Hazard::kErased;
    diagnosis.verdict = Verdict::kMisuse;
  } else if (blamed && blamed != failing && is_private(blamed->entry) &&
             cause.hazard == Hazard::kErased) {
    diagnosis.verdict = Verdict::kMisuse;
  }
}

}  // namespace dangle
