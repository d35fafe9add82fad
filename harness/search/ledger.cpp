#include "search/ledger.h"

#include "support/error.h"

namespace dangle {

Ledger::Entry* Ledger::slot_for(uint64_t hash, bool create) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[(hash + i) % entries_.size()];
    uint64_t held = entry.hash;
    if (held == 0 && !create) return nullptr;
    if ((held == 0 && entry.hash.compare_exchange_strong(held, hash)) || held == hash)
      return &entry;
  }
  if (create) throw Error("there are more causes than the limit of " + std::to_string(kMaxCauses));
  return nullptr;
}

Ledger::Entry* Ledger::find(uint64_t hash) {
  Entry* entry = slot_for(hash, false);
  return entry && entry->state != State::kOpen ? entry : nullptr;
}

Ledger::Entry* Ledger::claim(std::string_view cause) {
  Entry& entry = *slot_for(hash_cause(cause), true);
  State open = State::kOpen;
  if (!entry.state.compare_exchange_strong(open, State::kClaimed)) return nullptr;
  entry.cause.assign(cause);
  ++generation_;
  return &entry;
}

void Ledger::settle(Entry& entry, State state) {
  entry.state = state;
  ++generation_;
}

std::vector<uint64_t> Ledger::avoided() const {
  std::vector<uint64_t> hashes;
  for (const Entry& entry : entries_)
    if (entry.state != State::kOpen) hashes.push_back(entry.hash);
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace dangle
