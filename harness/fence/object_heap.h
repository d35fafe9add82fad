// Python's own memory in a free-threaded build, which cannot be told to call malloc.
#pragma once

namespace fence {

// Wraps the interpreter's allocator. False if that is not the plain mimalloc that this knows.
bool wrap_object_heap();

}  // namespace fence
