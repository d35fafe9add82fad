// Shows each call to a Python function, which records it.
#pragma once

#include "tap/arguments.h"

namespace tap {

void warn_observer(EntryId entry, const Arguments& arguments);
void tell_observer_of_death(Object object);  // Under the lock, in any thread.
// `result` is null if the call raised or gives no object.
void tell_observer(EntryId entry, const Arguments& arguments, Object result, bool raised);

}  // namespace tap
