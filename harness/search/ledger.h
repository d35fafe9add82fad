// What the jobs of a campaign tell each other and their supervisor, in shared memory.
#pragma once

#include <vector>

#include "search/kin.h"
#include "worker/channel.h"

namespace dangle {

constexpr size_t kMaxJobs = 256;

struct JobFigures {
  uint64_t programs, crashes, memory_bytes;
  double cpu_seconds, total_cpu_seconds;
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
    kSameAs,       // Its script showed the cause of another entry.
    kMember,       // It is listed in the finding of another entry.
    kUnconfirmed,  // It keeps coming to nothing, so it is avoided without being reported.
  };

  struct Entry {
    std::atomic<uint64_t> hash, hits;
    std::atomic<uint64_t> group;  // Causes with the same one may be listed in its finding; 0: none.
    std::atomic<uint32_t> other;  // The place of that other entry.
    std::atomic<State> state;
    std::atomic<int> attempts;
    CauseText cause;  // Set by whoever first claims it.
    Text<200> id;     // Of its finding.
    Kinship kinship;  // Set before it is found, if its finding may list others.
  };

  Entry* find(std::string_view cause);  // Only if it is not open.
  // The cause's entry, if it was open and is now the caller's to settle.
  Entry* claim(std::string_view cause);
  void settle(Entry& entry, State state, const Entry* other = nullptr);
  void count_hit(Entry& entry);
  Entry* head_of(uint64_t group);         // Null if no finding heads it.
  Entry* kin_of(const Kinship& kinship);  // Null if no finding is.
  std::span<Entry> entries() { return entries_; }

  // Steps with this suspect lead to a known failure, and most programs leave them out.
  void avoid(std::string_view suspect);
  std::vector<uint64_t> avoided() const;  // Their hashes, sorted.

  uint64_t generation() const { return generation_; }  // Changes with any entry's state, and avoid.

  std::atomic<bool> stop;
  std::atomic<uint32_t> started;  // Jobs whose workers are up.
  std::atomic<uint64_t> coverage;
  std::atomic<uint64_t> next_probe, probes_done,
      probes;  // Of the sweeps, which the jobs share out.
  std::array<std::atomic<bool>, sizeof(Coverage)> covered;
  Text<2000> error;  // Why a job gave up.
  std::array<JobFigures, kMaxJobs> jobs;

 private:
  Entry* slot_for(uint64_t hash, bool create);

  std::atomic<uint64_t> generation_;
  std::array<Entry, 2 * kMaxCauses> entries_;
  std::atomic<uint32_t> avoided_count_;
  std::array<std::atomic<uint64_t>, kMaxCauses> avoided_;
};

}  // namespace dangle
