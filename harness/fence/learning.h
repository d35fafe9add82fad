// Learns which native call sites allocate IR and its owners, so that a whole program can run with
// only those fenced. The hook makes and drops sample objects while this watches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fence {

// Keep in step with python/dangle/hook/dangle_calibration.py.
enum class Lesson {
  kMaking,      // The sample is being made.
  kDropping,    // It is being dropped.
  kWasIr,       // It held many ops: fence the sites that gave a block to each.
  kWasOwner,    // It was one object, such as a context: fence the sites that are its alone.
  kWasTypical,  // Ordinary work: stop fencing the owners' sites that it called often.
};

namespace learning {

inline thread_local bool watching = false;
void note_allocation(uintptr_t site, const void* block, size_t size);
void note_free(const void* block);

bool is_fenced(uintptr_t site, size_t size);

}  // namespace learning
}  // namespace fence
