// Python keeps dead lists, dictionaries and tuples for reuse, where a use of one does not show.
#pragma once

namespace fence {

// While it is on, they are freed as any other object is. The caller holds the GIL. It does nothing
// in a free-threaded build, or before the tap has started.
void bypass_free_lists(bool is_on);

}  // namespace fence
