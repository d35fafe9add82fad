#include "search/triage.h"

#include <fmt/core.h>

#include "program/text.h"

namespace dangle {
namespace {

constexpr int kAttemptsToConfirm = 3;
constexpr uint64_t kLookalikesToGiveUp = 32;

}  // namespace

bool Triage::count_as_known(const RunResult& result) {
  return std::ranges::any_of(result.telling_suspects(), [&](const Suspicion& cause) {
    Ledger::Entry* entry = ledger_.find(hash_cause(cause.text));
    if (entry) ++entry->hits;
    return entry != nullptr;
  });
}

bool Triage::is_due(const RunResult& result) {
  const uint64_t lookalikes = ++lookalikes_[result.suspects.front().text];
  return lookalikes <= 4 || std::has_single_bit(lookalikes);
}

void Triage::investigate(const Program& program, const RunResult& result) {
  uint64_t& lookalikes = lookalikes_[result.suspects.front().text];
  const double began = now();
  const bool measure = result.check.form == Check::Form::kSteady;
  if (const std::optional<Case> failing = laboratory_.reduce(program, measure)) {
    if (Ledger::Entry* entry = ledger_.claim(failing->cause().text)) {
      ++entry->hits;
      const bool found = !laboratory_.is_disguise(*failing) && save(*failing, began);
      ledger_.settle(*entry, found ? Ledger::State::kFound
                             : ++entry->attempts < kAttemptsToConfirm
                                 ? Ledger::State::kOpen
                                 : Ledger::State::kUnconfirmed);
      lookalikes = 0;
    } else {
      count_as_known(failing->result);
    }
  } else if (lookalikes >= kLookalikesToGiveUp) {
    give_up_on({program, result});
  }
}

fs::path Triage::doubt_file(const Case& failing) const {
  return setting_.options.out / "unconfirmed" / (finding_id(failing.cause().text) + ".txt");
}

void Triage::save_doubt(const Case& failing) const {
  make_folders(doubt_file(failing).parent_path());
  write_file(doubt_file(failing),
             print_program(setting_.binding.catalogue, failing.program) +
                 fmt::format("# In a worker: {}: {}\n", name_of(failing.result.failure->kind),
                             one_line(failing.result.failure->detail)));
}

// It fails only after other programs. If it names a hazard, that is worth a note and avoiding.
void Triage::give_up_on(const Case& failing) {
  if (failing.cause().rank > Rank::kDamage) return;
  Ledger::Entry* entry = ledger_.claim(failing.cause().text);
  if (!entry) return;
  save_doubt(failing);
  ledger_.settle(*entry, Ledger::State::kUnconfirmed);
}

bool Triage::save(const Case& failing, double began) const {
  const fs::path& out = setting_.options.out;
  const std::string id = finding_id(failing.cause().text);
  std::optional<Finding> finding = confirm(setting_.binding, failing);
  if (!finding) {
    save_doubt(failing);
    return false;
  }
  finding->triage_seconds = now() - began;
  finding->found_at = now() - setting_.campaign_began;
  if (fs::exists(out / "findings" / id)) {  // It was thought to be fixed.
    const Finding earlier = load_finding(out / "findings" / id);
    finding->status = Status::kBackAgain;
    finding->found_at = earlier.found_at;
    finding->hits += earlier.hits;
  }
  save_finding(out, *finding);
  fs::remove(doubt_file(failing));
  return true;
}

}  // namespace dangle
