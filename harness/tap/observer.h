// Shows each call to a Python function, which records it.
#pragma once

#include "tap/arguments.h"

namespace tap {

// `result` is null if the call raised or gives no object.
void tell_observer(EntryId entry, const Arguments& arguments, Object result, bool raised);

}  // namespace tap
