// What the jobs of a campaign tell each other and their supervisor, in shared memory.
#pragma once

#include <atomic>
#include <vector>

#include "worker/channel.h"

namespace dangle {

constexpr size_t kMaxJobs = 256;

struct JobFigures {
  uint64_t programs, crashes, memory_bytes;
  double cpu_seconds;
  Text<200> degradation;  // Why the fence last covered less than it should.
  Tally tally;
};

// Valid when filled with zeros. A cause keeps its entry for good.
class Ledger {
 public:
  enum class State : uint8_t {
    kOpen,         // Anyone may look into it.
    kClaimed,      // A job is replaying its script.
    kFound,        // It is in findings/.
    kUnconfirmed,  // It keeps coming to nothing, so it is avoided without being reported.
  };

  struct Entry {
    std::atomic<uint64_t> hash, hits;
    std::atomic<State> state;
    std::atomic<int> attempts;
    CauseText cause;  // Set by whoever first claims it.
  };

  Entry* find(uint64_t hash);  // Only if it is not open.

  // The cause's entry, if it was open and is now the caller's to settle.
  Entry* claim(std::string_view cause);
  void settle(Entry& entry, State state);

  uint64_t generation() const { return generation_; }  // Changes whenever `avoided` would.
  std::vector<uint64_t> avoided() const;               // Sorted.
  std::span<Entry> entries() { return entries_; }

  std::atomic<bool> stop;
  std::atomic<uint32_t> started;  // Jobs whose workers are up.
  std::atomic<uint64_t> coverage;
  std::array<std::atomic<bool>, sizeof(Coverage)> covered;
  Text<2000> error;  // Why a job gave up.
  std::array<JobFigures, kMaxJobs> jobs;

 private:
  Entry* slot_for(uint64_t hash, bool create);

  std::atomic<uint64_t> generation_;
  std::array<Entry, kMaxCauses> entries_;
};

}  // namespace dangle
