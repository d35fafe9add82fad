#include "findings/cause.h"

#include <fmt/format.h>

#include <algorithm>

namespace dangle {

// Stored ids depend on these words.
std::string Cause::signature() const {
  if (!folded.empty()) return folded;
  switch (hazard) {
    case Hazard::kOwnerDropped:
    case Hazard::kArgumentDropped:
    case Hazard::kOwnedTwice:
      return fmt::format("{} {}", given_by.empty() ? handle : given_by, name_of(hazard));
    // Which of the three it was depends on sizes, and so may differ between two scripts.
    case Hazard::kStorageMoved:
    case Hazard::kMemberReplaced:
    case Hazard::kErased:
      return fmt::format("{} after {}", handle.empty() ? "object" : handle, ended_by);
    case Hazard::kCallReturned:
    case Hazard::kReferenceTooFew:
    case Hazard::kAllocationRefused:
      return fmt::format("{} {}", ended_by, name_of(hazard));
    case Hazard::kWeakReferenceLeft:
    case Hazard::kRememberedDead:
    case Hazard::kNeverConstructed:
    case Hazard::kConstructorRaised:
      return fmt::format("{} {}", handle, name_of(hazard));
    case Hazard::kFreedInsideCall:
      return fmt::format("{} {}", failed_in, name_of(hazard));
    // Either of two calls may be the one that fails.
    case Hazard::kRace:
      if (ended_by.empty()) return failed_in + " race with a drop";
      return fmt::format("{} race with {}", std::min(failed_in, ended_by),
                         std::max(failed_in, ended_by));
    case Hazard::kFailedCall:
    case Hazard::kBrokenCheck:
      break;
  }
  return "call of " + failed_in;
}

std::string Cause::title() const {
  if (!folded.empty()) return folded;
  const std::string type = !handle.empty()                     ? handle
                           : given_by.ends_with(".__buffer__") ? "a buffer"
                                                               : "a handle";
  const std::string subject = given_by.empty() ? type : fmt::format("{} from {}", type, given_by);
  const bool is_changed_object = given_by == handle + ".__init__" && ended_by != given_by &&
                                 ended_by.starts_with(handle + ".");
  if (is_changed_object && (hazard == Hazard::kStorageMoved || hazard == Hazard::kErased ||
                            hazard == Hazard::kMemberReplaced))
    return fmt::format("{}: still points to what {} freed", type, ended_by);
  switch (hazard) {
    case Hazard::kOwnerDropped:
      return fmt::format("{}: owner dropped", subject);
    case Hazard::kArgumentDropped:
      return fmt::format("{}: argument of {} dropped", type, given_by);
    case Hazard::kStorageMoved:
      return fmt::format("{}: storage moved by {}", subject, ended_by);
    case Hazard::kCallReturned:
      return fmt::format("{}: freed as that call returned", subject);
    case Hazard::kMemberReplaced:
      if (given_by == ended_by && given_by == handle + ".__init__")
        return fmt::format("{}: constructor ran twice", type);
      return fmt::format("{}: member replaced by {}", subject, ended_by);
    case Hazard::kErased:
      return fmt::format("{}: erased by {}", subject, ended_by);
    case Hazard::kOwnedTwice:
      return fmt::format("{}: it frees what its source still owns", subject);
    case Hazard::kFreedInsideCall:
      return fmt::format("{}: freed inside the call{}", failed_in,
                         ended_by.empty() || ended_by == failed_in ? "" : ", by " + ended_by);
    case Hazard::kReferenceTooFew:
      return fmt::format("{}: one reference too few to {}", ended_by, type);
    case Hazard::kWeakReferenceLeft:
      return fmt::format("{}: dies without clearing its weak references", type);
    case Hazard::kRememberedDead:
      return fmt::format("{}: its module still points to it after its death", type);
    case Hazard::kNeverConstructed:
      return fmt::format("{}: constructor never ran", type);
    case Hazard::kConstructorRaised:
      return fmt::format("{}: used after its constructor raised", type);
    case Hazard::kAllocationRefused:
      return fmt::format("{}: error path of a refused allocation", ended_by);
    case Hazard::kRace:
      return fmt::format("{}: race with {}", failed_in, ended_by.empty() ? "a drop" : ended_by);
    case Hazard::kFailedCall:
    case Hazard::kBrokenCheck:
      break;
  }
  return "call of " + failed_in;
}

}  // namespace dangle
