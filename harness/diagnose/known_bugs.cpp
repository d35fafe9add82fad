#include "diagnose/known_bugs.h"

#include "diagnose/confirm.h"

namespace dangle {

Finding finding_of(const KnownBug& bug) {
  Finding finding{
      .id = bug.id, .cause = bug.cause, .title = bug.cause.empty() ? bug.id : bug.cause};
  finding.failure = bug.seen.value_or(Failure{});
  finding.bug_class = usual_class(finding.failure.kind);
  finding.also_in = bug.also_in;
  finding.hits = 0;
  finding.script = bug.script;
  return finding;
}

void KnownBugs::note_replay(const Finding& replayed) {
  const auto bug = std::ranges::find(bugs_, replayed.id, &KnownBug::id);
  if (bug == bugs_.end() || bug->script != replayed.script) return;
  if (replayed.status == Status::kCannotRun)
    causes_[bug->id] = std::nullopt;
  else
    causes_[bug->id] = replayed.status == Status::kFixed ? "" : replayed.cause;
}

void KnownBugs::mark(Finding& finding, const Target& target) {
  std::vector one = {finding};
  for (const KnownBug& bug : bugs_) {
    if (std::ranges::count(bugs_, finding.id, &KnownBug::id)) break;
    const bool was_its_id = std::ranges::count(finding.aliases, bug.id) > 0;
    // A plain crash may since have become a constructor's fault, or a count's.
    const bool may_be_it =
        !bug.seen || bug.seen->kind == finding.failure.kind || bug.seen->kind >= Kind::kAbort;
    if (!bug.is_released || !bug.can_be_replayed() || !(was_its_id || may_be_it)) continue;
    if (!causes_.contains(bug.id)) {
      const Replay replay = replay_stored(target, finding_of(bug), bug.script);
      causes_[bug.id] = replay.finding ? std::optional(replay.finding->cause)
                        : replay.state == Replay::State::kPasses ? std::optional(std::string())
                                                                 : std::nullopt;
    }
    if (causes_[bug.id] == finding.cause) {
      one[0].add_alias(bug.id);
      one[0].known = bug.reason;
    } else if (causes_[bug.id]) {
      std::erase(one[0].aliases, bug.id);
    }
  }
  mark_known(one, bugs_);
  finding = std::move(one[0]);
}

}  // namespace dangle
