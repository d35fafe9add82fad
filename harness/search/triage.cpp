#include "search/triage.h"

#include <fmt/core.h>

#include <bit>

#include "program/text.h"
#include "search/baseline.h"
#include "search/probes.h"

namespace dangle {
namespace {

using State = Ledger::State;

constexpr int kAttemptsToConfirm = 3;
constexpr uint64_t kRepeatsToAvoid = 2, kLookalikesToGiveUp = 32;

std::string look_of(const RunResult& result, const Finding& seen) {
  return seen.cause + "\n" + result.suspects.front().text;
}

}  // namespace

Triage::Triage(const JobSetting& setting, Minimizer& minimizer)
    : setting_(setting),
      ledger_(setting.ledger),
      minimizer_(minimizer),
      confirmer_(setting.binding),
      known_(setting.known),
      groups_(setting.binding.catalogue) {}

// A whole action is too much to avoid.
void Triage::avoid(const Suspicion& suspect) {
  if (suspect.rank != Rank::kAction) ledger_.avoid(suspect.text);
}

bool Triage::count_as_known(const Finding& seen) {
  Ledger::Entry* entry = ledger_.find(seen.cause);
  Ledger::Entry* head = entry ? entry : ledger_.head_of(groups_.of(*seen.diagnosis));
  if (!head) return false;
  ledger_.count_hit(*head);
  for (const std::string& member : entry ? seen.also_in : std::vector{seen.cause})
    if (Ledger::Entry* listed = head->state == State::kFound ? ledger_.claim(member) : nullptr)
      ledger_.settle(*listed, State::kMember, head);
  return true;
}

bool Triage::recognise(const RunResult& result, const Finding& seen) {
  const Suspicion& suspect = result.suspects.front();
  const bool is_avoided = std::ranges::binary_search(ledger_.avoided(), hash_cause(suspect.text));
  // What a long program's last call trips over may be the doing of any step before it.
  const bool is_sure = seen.diagnosis->hazard < Hazard::kFailedCall;
  if (!(is_sure || is_avoided) || !count_as_known(seen)) return false;
  if (!is_avoided && ++lookalikes_[look_of(result, seen)] >= kRepeatsToAvoid) avoid(suspect);
  return true;
}

bool Triage::is_due(const RunResult& result, const Finding& seen) {
  const uint64_t lookalikes = ++lookalikes_[look_of(result, seen)];
  return lookalikes <= 2 || std::has_single_bit(lookalikes);
}

void Triage::investigate(const Program& program, const RunResult& result,
                         const RunOptions& options) {
  const double began = now();
  RunOptions again = options;
  again.measure = result.check.form == Check::Form::kSteady;
  // Any other call that hung may only be slow, and so gets more time.
  const bool is_endless =
      result.failure->kind == Kind::kHang && result.suspects.front().rank <= Rank::kDamage;
  const std::optional<Case> failing =
      minimizer_.reduce(program, again, is_endless ? std::optional(result.step) : std::nullopt);
  if (!failing) {
    // It fails only after other programs. If it names a hazard, that is worth a note and avoiding.
    if (lookalikes_[look_of(result, diagnose(result))] < kLookalikesToGiveUp ||
        result.suspects.front().rank > Rank::kDamage)
      return;
    save_doubt({program, result}, "it passes in a new worker");
    return avoid(result.suspects.front());
  }
  // In a new worker, it may have ended in another way.
  if (is_fair_answer(setting_.binding.catalogue, failing->program, *failing->result.failure))
    return;
  const Finding seen = diagnose(failing->result);
  if (count_as_known(seen)) return avoid(failing->suspect());
  if (Ledger::Entry* entry = ledger_.claim(seen.cause)) settle(*entry, *failing, began);
}

void Triage::leave(const Case& failing) {
  if (!count_as_known(diagnose(failing.result))) save_doubt(failing, "the time ran out");
}

void Triage::settle(Ledger::Entry& entry, const Case& failing, double began) {
  ++entry.hits;
  Replay replay = confirmer_.confirm(failing);
  if (replay.finding &&
      is_fair_answer(setting_.binding.catalogue, failing.program, replay.finding->failure))
    replay = {Replay::State::kPasses, {}, "its script only gives up, or takes long"};
  if (!replay.finding) {
    save_doubt(failing, replay.reason);
    const bool gives_up = ++entry.attempts >= kAttemptsToConfirm;
    if (gives_up) avoid(failing.suspect());
    return ledger_.settle(entry, gives_up ? State::kUnconfirmed : State::kOpen);
  }
  avoid(failing.suspect());
  fs::remove(doubt_file(failing));
  const std::string cause = replay.finding->cause;
  if (cause == entry.cause.view()) return save(entry, std::move(*replay.finding), began);
  // The script has the last word, since it is what every other command will see.
  if (!count_as_known(*replay.finding))
    if (Ledger::Entry* its = ledger_.claim(cause)) {
      ++its->hits;
      save(*its, std::move(*replay.finding), began);
    }
  Ledger::Entry* other = ledger_.find(cause);
  if (other && (other->state == State::kSameAs || other->state == State::kMember))
    other = &ledger_.entries()[other->other];
  ledger_.settle(entry, other ? State::kSameAs : State::kOpen, other);
}

void Triage::save(Ledger::Entry& entry, Finding finding, double began) {
  const CampaignOptions& options = setting_.options;
  const Kinship kinship = Kinship::of(finding);
  const std::optional<Finding> earlier = stored_finding(options.out, finding.id);
  if (Ledger::Entry* head = earlier ? nullptr : ledger_.kin_of(kinship)) {
    ledger_.count_hit(*head);
    return ledger_.settle(entry, State::kMember, head);
  }
  finding.triage_seconds = now() - began;
  finding.found_at = now() - setting_.campaign_began;
  // One that is there already was thought to be fixed, or could not be replayed.
  if (earlier) {
    finding.status = earlier->status == Status::kFixed ? Status::kBackAgain : Status::kStillFailing;
    finding.found_at = earlier->found_at;
    finding.hits += earlier->hits;
    for (const std::string& alias : earlier->aliases) finding.add_alias(alias);
  }
  known_.mark(finding, options.target);
  compare_with_baseline(finding, options);
  save_finding(options.out, finding);
  entry.id.assign(finding.id);
  if (may_take_members(finding)) {
    entry.group = groups_.of(*finding.diagnosis);
    entry.kinship = kinship;
  }
  ledger_.settle(entry, State::kFound);
}

fs::path Triage::doubt_file(const Case& failing) const {
  return setting_.options.out / "unconfirmed" / (diagnose(failing.result).id + ".txt");
}

void Triage::save_doubt(const Case& failing, const std::string& reason) const {
  make_folders(doubt_file(failing).parent_path());
  write_file(doubt_file(failing),
             print_program(setting_.binding.catalogue, failing.program) +
                 fmt::format("# In a worker: {}: {}\n# Not confirmed: {}\n",
                             name_of(failing.result.failure->kind),
                             one_line(failing.result.failure->detail), one_line(reason)));
}

}  // namespace dangle
