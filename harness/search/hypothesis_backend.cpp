#include "search/hypothesis_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "diagnose/confirm.h"
#include "program/teardown.h"
#include "program/text.h"
#include "search/probes.h"

namespace dangle {
namespace {

// Shrinking meets a hang hundreds of times. A new cause is always checked with full patience.
constexpr double kPatienceAfterHang = 0.1;
constexpr size_t kProbesOneIn = 6;

std::vector<uint64_t> hashes_of(const std::vector<KnownBug>& known) {
  std::vector<uint64_t> hashes;
  for (const KnownBug& bug : known)
    if (!bug.cause.empty()) hashes.push_back(hash_cause(bug.cause));
  if (hashes.size() > kMaxCauses)
    throw Error(fmt::format("the known-bug file is over the limit of {} causes", kMaxCauses));
  std::ranges::sort(hashes);
  return hashes;
}

bool hangs(const RunResult& result) { return result.failure->kind == Kind::kHang; }

}  // namespace

HypothesisBackend::HypothesisBackend(const Binding& binding, HypothesisBackendOptions options)
    : binding_(binding),
      options_(std::move(options)),
      avoided_(hashes_of(options_.known)),
      menus_(binding.catalogue, options_.focus),
      advisor_(binding.catalogue, options_.strict,
               [this](uint64_t cause) { return std::ranges::binary_search(avoided_, cause); }),
      minimizer_(binding) {
  minimizer_.avoid(avoided_);
  if (!options_.out.empty()) make_folders(options_.out / "corpus");
}

Program HypothesisBackend::build(std::span<const Move> moves) {
  Builder builder(menus_, advisor_, random_, kMaxWrittenSteps);
  advisor_.make_no_exceptions();
  for (const Move& move : moves) {
    // A move has a generator of its own, so that removing one leaves the others much as they were.
    random_ = Random(scramble(move.variant) + move.action.value_or(-1));
    if (move.starts)
      start(builder);
    else if (move.action && move.tries_out && binding_.catalogue.actions[*move.action].discovered)
      builder.add_in_turn(*move.action);
    else if (move.action && move.tries_out)
      builder.try_out(*move.action);
    else if (move.action)
      builder.add(*move.action);
    else if (random_.one_in(kProbesOneIn))
      add_probe(builder);
    else
      builder.add_random(move.subject);
  }
  return builder.finish();
}

void HypothesisBackend::start(Builder& builder) {
  const Catalogue& catalogue = binding_.catalogue;
  const auto starter = std::ranges::find_if(
      catalogue.actions, [](const Action& it) { return it.starts && it.enabled(); });
  if (starter != catalogue.actions.end())
    builder.add(starter - catalogue.actions.begin());
  else if (!catalogue.specimens.empty())
    builder.add_example(catalogue.specimens[random_.below(catalogue.specimens.size())].example);
}

void HypothesisBackend::add_probe(Builder& builder) {
  const Program so_far = Builder(builder).finish();
  const Program longer = with_any_probe(repertoire_, so_far, random_);
  std::vector<Var> renamed(so_far.size() - std::ranges::count(so_far, kNoVar, &Step::result));
  std::iota(renamed.begin(), renamed.end(), 0);
  builder.copy(std::span(longer).subspan(so_far.size()), renamed);
}

Trial HypothesisBackend::run_probe(const Program& program, RunOptions options) {
  if (!of_probe_.cause.empty()) return {Trial::Ending::kHazard};
  const RunResult result = minimizer_.guarded().run(with_teardown(binding_.catalogue, program),
                                                    options_for_probe(program, options), patience_);
  const bool matters =
      result.failure && !is_fair_answer(binding_.catalogue, program, *result.failure);
  if (const Ruling* ruling = matters ? attribute(program, result) : nullptr;
      ruling && !ruling->excused)
    of_probe_ = *ruling;
  return trial_of(result, binding_);
}

Ruling HypothesisBackend::sweep(size_t probe) {
  if (probe >= probes()) throw Error(fmt::format("there is no probe {}", probe));
  if (!swept_.contains(probe)) {
    sweeps_.run_probe(probe);
    swept_[probe] = std::exchange(of_probe_, {});
  }
  return swept_[probe];
}

RunResult HypothesisBackend::run(const Program& program, bool thorough) {
  const Program whole = with_teardown(binding_.catalogue, program);
  if (!thorough) return minimizer_.guarded().run(whole, {}, patience_);
  RunResult result = minimizer_.guarded().run(
      whole, {.batched = false, .counted = static_cast<uint32_t>(program.size())}, patience_);
  return result.failure ? result
                        : minimizer_.workers().back()->run(whole, {.measure = true}, patience_);
}

Ruling HypothesisBackend::examine(const Program& program, bool thorough) {
  const uint64_t key = hash_cause(print_program(binding_.catalogue, program)) + thorough;
  auto ruling = rulings_.find(key);
  if (ruling == rulings_.end()) {
    const RunResult result = run(program, thorough);
    ruling = rulings_.emplace(key, result.failure ? attribute(program, result) : nullptr).first;
  }
  return ruling->second ? *ruling->second : Ruling();
}

// Only a minimised program names its cause for certain. That is slow, so a failure that looks like
// an established one counts as that, unless it may yield a shorter script.
const Ruling* HypothesisBackend::attribute(const Program& program, const RunResult& result) {
  const std::string seen = diagnose(result).cause;
  for (const auto& [cause, each] : established_) {
    const Suspicion& suspect = each.shortest.suspect();
    const bool shares_suspect = suspect.rank != Rank::kAction &&
                                std::ranges::count(result.suspects, suspect.text, &Suspicion::text);
    if ((cause == seen || (shares_suspect && result.failure->is_check)) &&
        hangs(result) == hangs(each.shortest.result) &&
        static_cast<size_t>(result.step) + 1 >= each.shortest.program.size())
      return &each.ruling;
  }
  const std::optional<Case> failing = minimizer_.reduce(
      program, {.page_for_each = true, .measure = result.check.form == Check::Form::kSteady});
  if (!failing) return nullptr;  // An earlier program had damaged the worker.
  if (is_fair_answer(binding_.catalogue, failing->program, *failing->result.failure))
    return nullptr;
  if (hangs(failing->result)) patience_ = kPatienceAfterHang;
  Finding finding = diagnose(failing->result);
  const auto [found, is_new] = established_.try_emplace(finding.cause, *failing);
  Established& its = found->second;
  if (failing->program.size() < its.shortest.program.size()) its.shortest = *failing;
  if (is_new) {
    finding.add_alias(finding_id(failing->suspect().text));
    known_.mark(finding, binding_.target);
    its.ruling = {
        (finding.verdict == Verdict::kMisuse && !options_.strict) || !finding.known.empty(),
        finding.cause};
  }
  return &its.ruling;
}

std::string HypothesisBackend::name(const Program& program) {
  const std::optional<Case> failing = minimizer_.reduce(program, {});
  return failing ? diagnose(failing->result).cause : "";
}

Finding HypothesisBackend::report(const std::string& cause) {
  const Case& failing = established_.at(cause).shortest;
  const RunResult& result = failing.result;
  const Replay replay = Confirmer(binding_).confirm(failing);
  const bool confirmed = replay.finding.has_value();
  Finding finding = confirmed ? *replay.finding : diagnose(result);
  if (!confirmed) {
    finding.title += fmt::format(" (in a worker, but not as a script: {})", replay.reason);
    finding.script =
        print_script(binding_.catalogue, failing.program, {result.outcomes, result.check});
    finding.program = print_program(binding_.catalogue, failing.program);
  }
  if (options_.out.empty()) return finding;
  write_file(options_.out / "corpus" / finding.id, finding.program);
  if (confirmed) save_finding(options_.out, finding);
  return finding;
}

}  // namespace dangle
