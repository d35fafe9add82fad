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
  if (create)
    throw Error("there are more causes than the limit of " + std::to_string(entries_.size()));
  return nullptr;
}

Ledger::Entry* Ledger::find(std::string_view cause) {
  Entry* entry = slot_for(hash_cause(cause), false);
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

void Ledger::settle(Entry& entry, State state, const Entry* other) {
  if (other) entry.other = other - entries_.data();
  entry.state = state;
  ++generation_;
}

void Ledger::count_hit(Entry& entry) {
  const bool is_elsewhere = entry.state == State::kSameAs || entry.state == State::kMember;
  ++(is_elsewhere ? entries_[entry.other] : entry).hits;
}

Ledger::Entry* Ledger::head_of(uint64_t group) {
  for (Entry& entry : entries_)
    if (group != 0 && entry.group == group && entry.state == State::kFound) return &entry;
  return nullptr;
}

Ledger::Entry* Ledger::kin_of(const Kinship& kinship) {
  for (Entry& entry : entries_)
    if (entry.state == State::kFound && entry.kinship.is_kin_of(kinship)) return &entry;
  return nullptr;
}

void Ledger::avoid(std::string_view suspect) {
  const uint64_t hash = hash_cause(suspect);
  if (std::ranges::binary_search(avoided(), hash)) return;
  if (const uint32_t at = avoided_count_++; at < avoided_.size()) avoided_[at] = hash;
  ++generation_;
}

std::vector<uint64_t> Ledger::avoided() const {
  std::vector<uint64_t> hashes(
      avoided_.begin(), avoided_.begin() + std::min<size_t>(avoided_count_, avoided_.size()));
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace dangle
