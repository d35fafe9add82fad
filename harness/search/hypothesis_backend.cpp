#include "search/hypothesis_backend.h"

#include <fmt/core.h>

#include <algorithm>

#include "program/teardown.h"
#include "program/text.h"

namespace dangle {
namespace {

// Shrinking meets a hang hundreds of times. A new cause is always checked with full patience.
constexpr double kPatienceAfterHang = 0.1;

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
      laboratory_(binding) {
  laboratory_.avoid(avoided_);
  if (!options_.out.empty()) make_folders(options_.out / "corpus");
}

Program HypothesisBackend::build(std::span<const Move> moves) {
  Builder builder(menus_, advisor_, random_, kMaxWrittenSteps);
  advisor_.make_no_exceptions();
  for (const Move& move : moves) {
    // A move has a generator of its own, so that removing one leaves the others much as they were.
    random_ = Random(scramble(move.variant) + move.action.value_or(-1));
    if (move.action && move.tries_out && binding_.catalogue.actions[*move.action].discovered)
      builder.add_in_turn(*move.action);
    else if (move.action && move.tries_out)
      builder.try_out(*move.action);
    else if (move.action)
      builder.add(*move.action);
    else
      builder.add_random(move.subject);
  }
  return builder.finish();
}

RunResult HypothesisBackend::run(const Program& program, bool thorough) {
  const Program whole = with_teardown(binding_.catalogue, program);
  if (!thorough) return laboratory_.guarded().run(whole, {}, patience_);
  RunResult result = laboratory_.guarded().run(
      whole, {.batched = false, .counted = static_cast<uint32_t>(program.size())}, patience_);
  return result.failure ? result : laboratory_.reusing().run(whole, {.measure = true}, patience_);
}

Ruling HypothesisBackend::examine(const Program& program, bool thorough) {
  const uint64_t key = hash_cause(print_program(binding_.catalogue, program)) + thorough;
  auto ruling = rulings_.find(key);
  if (ruling == rulings_.end()) {
    const RunResult result = run(program, thorough);
    ruling = rulings_.emplace(key, result.failure ? attribute(program, result) : nullptr).first;
  }
  if (!ruling->second) return {};
  return {is_excused(ruling->second->cause()), ruling->second->cause().text};
}

// Only a minimised program names its cause for certain. That is slow, so a failure that suspects an
// established cause counts as that one, unless it may yield a shorter script.
const Case* HypothesisBackend::attribute(const Program& program, const RunResult& result) {
  for (const Suspicion& suspect : result.telling_suspects()) {
    const auto found = shortest_.find(suspect.text);
    if (found != shortest_.end() && suspect.rank != Rank::kAction &&
        hangs(result) == hangs(found->second.result) &&
        static_cast<size_t>(result.step) + 1 >= found->second.program.size())
      return &found->second;
  }
  const std::optional<Case> failing =
      laboratory_.reduce(program, result.check.form == Check::Form::kSteady);
  if (!failing) return nullptr;  // An earlier program had damaged the worker.
  if (hangs(failing->result)) patience_ = kPatienceAfterHang;
  Case& shortest = shortest_.try_emplace(failing->cause().text, *failing).first->second;
  if (failing->program.size() < shortest.program.size()) shortest = *failing;
  return &shortest;
}

std::string HypothesisBackend::name(const Program& program) {
  const std::optional<Case> failing = laboratory_.reduce(program, false);
  return failing ? failing->cause().text : "";
}

bool HypothesisBackend::is_excused(const Suspicion& cause) const {
  return (cause.misuse && !options_.strict) ||
         std::ranges::count(options_.known, finding_id(cause.text), &KnownBug::id) > 0;
}

Finding HypothesisBackend::report(const std::string& cause) const {
  const Case& failing = shortest_.at(cause);
  const RunResult& result = failing.result;
  const std::optional<Finding> confirmed = confirm(binding_, failing);
  const Finding finding = confirmed.value_or(Finding{
      .id = finding_id(cause),
      .cause = cause,
      .title = cause + " (in a worker, but not as a script)",
      .verdict = failing.cause().misuse ? Verdict::kMisuse : Verdict::kBug,
      .failure = *result.failure,
      .script = print_script(binding_.catalogue, failing.program, {result.outcomes, result.check}),
      .program = print_program(binding_.catalogue, failing.program)});
  if (options_.out.empty()) return finding;
  write_file(options_.out / "corpus" / finding.id, finding.program);
  if (confirmed) save_finding(options_.out, finding);
  return finding;
}

}  // namespace dangle
