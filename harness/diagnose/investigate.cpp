#include "diagnose/investigate.h"

#include <fmt/core.h>

#include <bitset>

#include "diagnose/cause.h"
#include "ownership/ownership.h"
#include "program/minimize.h"
#include "program/teardown.h"
#include "program/text.h"
#include "worker/script.h"

namespace dangle {
namespace {

constexpr double kHangPatience = 0.1;  // Once a hang is certain, to see whether it is still there.
constexpr double kHangSeconds = 1, kScriptSeconds = 20;
constexpr int kFlakyReplays = 10;

// The steps up to the one that failed, with all of the body that it has or is in.
Program up_to(Program program, size_t step) {
  size_t end = std::min(step + 1, program.size());
  while (end < program.size() && program[end].inside) ++end;
  program.resize(end);
  return program;
}

bool is_drift(const RunResult& result) {
  return result.failure->kind == Kind::kLeak || result.failure->kind == Kind::kRefcount;
}

// The names that come from the last step or the last death change as steps go, so it is enough that
// the same oracle fires. Any other cause must be one that the failure had from the start.
bool has_same_cause(const RunResult& candidate, const RunResult& original) {
  if (!candidate.failure) return false;
  const Suspicion& cause = candidate.suspects.front();
  if (std::ranges::count(original.suspects, cause.text, &Suspicion::text) > 0) return true;
  if (is_drift(candidate) && is_drift(original)) return true;
  return candidate.check.form == original.check.form &&
         (cause.rank >= Rank::kCall || candidate.check.form != Check::Form::kNone);
}

// A minimal program keeps a call whose result it never uses only for some harm that the call does.
// That names the cause better than the innocent step which then failed.
Case blame_idle_call(const Catalogue& catalogue, Case failing) {
  const Program& program = failing.program;
  const size_t failed = std::min<size_t>(failing.result.step, program.size());
  if (failing.cause().rank < Rank::kUnusual || is_drift(failing.result) ||
      (failed < program.size() && own_suspect(catalogue.actions[program[failed].action])))
    return failing;
  std::bitset<kMaxSteps> used;
  for (const Step& step : program)
    if (!is_drop(catalogue.actions[step.action]))
      for_each_operand(catalogue, step, [&](Var var) { used.set(var); });
  for (size_t at = failed; at-- > 0;) {
    const std::optional<Suspect> own = own_suspect(catalogue.actions[program[at].action]);
    if (!own || (program[at].result != kNoVar && used[program[at].result])) continue;
    std::vector<Suspicion>& suspects = failing.result.suspects;
    suspects.insert(suspects.begin(), {own->cause(), own->rank, own->misuse});
    break;
  }
  return failing;
}

}  // namespace

Laboratory::Laboratory(const Binding& binding)
    : binding_(binding), guarded_(binding, Memory::kGuard), reusing_(binding, Memory::kReuse) {
  guarded_.prove_armed();
}

void Laboratory::avoid(std::span<const uint64_t> causes) {
  for (const Worker* worker : {&guarded_, &reusing_}) {
    worker->channel().known.size = causes.size();
    std::ranges::copy(causes, worker->channel().known.items.begin());
  }
}

Case Laboratory::minimized(Worker& worker, RunOptions options, Case failing, bool new_forks) {
  const Catalogue& catalogue = binding_.catalogue;
  const RunResult original = failing.result;
  // IR with a cycle makes one candidate overflow the stack, and the next hang, both slowly.
  const bool hangs = original.failure->kind == Kind::kHang;
  const bool is_hazard = failing.cause().rank <= Rank::kDamage;
  const double patience =
      hangs || (is_hazard && !is_slow(catalogue, failing.program)) ? kHangPatience : 1;
  const auto still_fails = [&](const Program& candidate) {
    if (new_forks) worker.retire();
    RunResult result = worker.run(options.abandon ? candidate : with_teardown(catalogue, candidate),
                                  options, patience);
    if (!has_same_cause(result, original)) return false;
    if (!hangs && is_hazard && result.failure->kind == Kind::kHang &&
        result.suspects.front().text != original.suspects.front().text)
      return false;
    failing.result = std::move(result);
    return true;
  };
  options.measure = original.check.form == Check::Form::kSteady;
  failing.program = minimize(catalogue, failing.program, still_fails);
  options.measure = failing.result.check.form == Check::Form::kSteady;
  if (options.measure) {
    // The C library cannot count what the fence holds, nor what it keeps for eager reuse.
    if (binding_.target.asan_runtime.empty()) failing.memory = Memory::kPlain;
    return failing;
  }

  const bool in_teardown = static_cast<size_t>(failing.result.step) >= failing.program.size();
  failing.program = up_to(with_teardown(catalogue, failing.program), failing.result.step);
  if (in_teardown) {
    options.abandon = true;
    worker.retire();
    failing.program = minimize(catalogue, failing.program, still_fails);
  }
  return failing;
}

std::optional<Case> Laboratory::reduce(const Program& program, bool measure) {
  const Program whole = with_teardown(binding_.catalogue, program);
  for (const auto& [worker, batched] :
       {std::pair{&guarded_, true}, {&guarded_, false}, {&reusing_, true}}) {
    const RunOptions options{.batched = batched, .measure = measure};
    worker->retire();
    const Case failing{program, worker->run(whole, options), worker->memory(), batched};
    if (!failing.result.failure) continue;
    // Candidates that pass share a fork, so what they left behind may be what fails the last one.
    Case quick = minimized(*worker, options, failing, false);
    worker->retire();
    const bool is_steady = quick.result.check.form == Check::Form::kSteady;
    const RunOptions alone{.batched = batched, .measure = is_steady, .abandon = !is_steady};
    if (failing.result.failure->kind == Kind::kHang ||
        worker
            ->run(is_steady ? with_teardown(binding_.catalogue, quick.program) : quick.program,
                  alone)
            .failure)
      return blame_idle_call(binding_.catalogue, quick);
    return blame_idle_call(binding_.catalogue, minimized(*worker, options, failing, true));
  }
  return std::nullopt;
}

bool Laboratory::is_disguise(const Case& failing) {
  const Program& program = failing.program;
  const size_t failed = failing.result.step;
  if (failing.cause().rank < Rank::kDamage || failing.result.check.form != Check::Form::kNone ||
      failed >= program.size())
    return false;
  Worker& worker = failing.memory == Memory::kReuse ? reusing_ : guarded_;
  for (size_t at = 0; at < failed; ++at) {
    const Program shorter = without(binding_.catalogue, program, at, at + 1);
    const auto is_failed_action = [&](const Step& step) {
      return step.action == program[failed].action;
    };
    if (std::ranges::none_of(shorter, is_failed_action)) continue;
    const RunResult result = worker.run(
        shorter, {.batched = failing.batched, .avoid = false, .abandon = true}, kHangPatience);
    if (!result.failure || result.failure->kind != failing.result.failure->kind ||
        static_cast<size_t>(result.step) >= shorter.size() ||
        !is_failed_action(shorter[result.step]))
      continue;
    const Suspicion& other = result.suspects.front();
    const bool is_known =
        std::ranges::binary_search(worker.channel().known.view(), hash_cause(other.text));
    if (other.text != failing.cause().text && (other.rank <= Rank::kDamage || is_known))
      return true;
  }
  return false;
}

std::optional<Finding> replay_script(const Target& target, const std::string& script,
                                     std::span<const Memory> detectors, bool hangs, int replays) {
  ScriptOptions options{.seconds = hangs ? kHangSeconds : kScriptSeconds};
  options.confine = [&](Launch& launch, const fs::path&) {
    spare_idle_threads(launch.environment);
    if (!options.symbolize) spare_stacks(launch.environment);
  };
  for (const Memory memory : detectors) {
    options.detectors.memory = memory;
    const std::optional<Failure> failure = run_script(target, script, options).failure;
    if (!failure) continue;
    Finding finding = diagnose(*failure, script);
    finding.python = target.python;
    finding.package = target.package;
    finding.detector = name_of(options.detectors, target);
    finding.script = script;
    options.symbolize = false;
    for (finding.runs = finding.failures = 1;
         finding.runs < (finding.flaky() ? kFlakyReplays : replays); ++finding.runs)
      finding.failures += run_script(target, script, options).failure.has_value();
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> confirm(const Binding& binding, const Case& failing) {
  const Catalogue& catalogue = binding.catalogue;
  const std::string header = fmt::format("# cause: {}\n# verdict: {}\n", failing.cause().text,
                                         failing.cause().misuse ? "misuse" : "bug");
  // Under a script's slower fence, an endless recursion can take many seconds to fill the stack.
  const Failure& failure = *failing.result.failure;
  const bool hangs = failure.kind == Kind::kHang || failure.detail.ends_with("stack overflow");
  // Most scripts can do without the set-up, and are shorter for it.
  for (const bool with_setup : {false, true}) {
    if (with_setup && catalogue.setup.empty()) break;
    const std::string script =
        header + print_script(catalogue, failing.program,
                              {failing.result.outcomes, failing.result.check, with_setup});
    if (std::optional<Finding> finding =
            replay_script(binding.target, script, std::span(&failing.memory, 1), hangs)) {
      finding->program = print_program(catalogue, failing.program);
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace dangle
