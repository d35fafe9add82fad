#include "diagnose/minimizer.h"

#include <fmt/core.h>

#include <bitset>

#include "diagnose/derive.h"
#include "ownership/ownership.h"
#include "program/minimize.h"
#include "program/teardown.h"

namespace dangle {
namespace {

// Once a hang is certain, to see whether it is still there: in any call, and in the one that hung.
constexpr double kHangPatience = 0.1, kEndlessPatience = 0.02;

// Of CPU. A longer script costs less than the findings that the search would not get to.
constexpr double kMostSeconds = 10;
constexpr double kMostWallSeconds = 40;  // Candidates may wait for another process instead.

// The steps up to the one that failed, with all of the body that it has or is in.
Program up_to(Program program, size_t step) {
  size_t end = std::min(step + 1, program.size());
  while (end < program.size() && program[end].inside) ++end;
  program.resize(end);
  return program;
}

// The step that failed, and those that made and freed the memory. For a step of the teardown, the
// one that made its operand.
std::vector<size_t> likely_steps(const Catalogue& catalogue, const Case& failing) {
  const Program& program = failing.program;
  const Program whole = with_teardown(catalogue, program);
  const Sites& sites = failing.result.failure->sites;
  std::vector<size_t> steps;
  for (const int at : {failing.result.step, sites.allocated ? sites.allocated->step : -1,
                       sites.freed ? sites.freed->step : -1}) {
    if (at < 0 || at >= std::ssize(whole)) continue;
    if (at < std::ssize(program))
      steps.push_back(at);
    else
      for_each_operand(catalogue, whole[at], [&](Var var) {
        steps.push_back(std::ranges::find(program, var, &Step::result) - program.begin());
      });
  }
  return steps;
}

// The step after the last is the release of what the program still holds, and has no action.
std::optional<ActionId> action_at(const Program& whole, std::optional<int> step) {
  return step && *step < std::ssize(whole) ? std::optional(whole[*step].action) : std::nullopt;
}

// An action that has been seen to be endless gets little time, and any other `patience`.
RunResult run(Worker& worker, const Program& whole, const RunOptions& options,
              std::optional<ActionId> endless, double patience) {
  if (endless) {
    RunResult result = worker.run(whole, options, kEndlessPatience);
    const bool hung = result.failure && result.failure->kind == Kind::kHang;
    if (!hung || action_at(whole, result.step) == endless) return result;
  }
  return worker.run(whole, options, patience);
}

bool is_drift(const RunResult& result) {
  return result.failure->kind == Kind::kLeak || result.failure->kind == Kind::kRefcount;
}

// The names that come from the last step or the last death change as steps go, so it is enough that
// the same oracle fires. Any other suspect must be one that the failure had from the start.
bool has_same_suspect(const RunResult& candidate, const RunResult& original) {
  const Suspicion& cause = candidate.suspects.front();
  if (std::ranges::count(original.suspects, cause.text, &Suspicion::text) > 0) return true;
  if (is_drift(candidate) && is_drift(original)) return true;
  return candidate.check.form == original.check.form &&
         (cause.rank >= Rank::kCall || candidate.check.form != Check::Form::kNone);
}

ptrdiff_t calls_in(const Catalogue& catalogue, const Program& program) {
  return std::ranges::count(program, Role::kCall,
                            [&](const Step& it) { return catalogue.actions[it.action].role; });
}

// Freed memory that the same code had allocated.
bool uses_same_memory(const RunResult& candidate, const RunResult& original) {
  const std::optional<Site>&one = candidate.failure->sites.allocated,
        &other = original.failure->sites.allocated;
  return candidate.failure->facts.freed && one && other && one->frames == other->frames &&
         diagnose(candidate).diagnosis->hazard < Hazard::kFailedCall;
}

// A minimal program keeps a call whose result it never uses only for some harm that the call does.
// That is the step to avoid, and not the innocent one which then failed.
Case blame_idle_call(const Catalogue& catalogue, Case failing) {
  const Program& program = failing.program;
  const size_t failed = std::min<size_t>(failing.result.step, program.size());
  if (failing.suspect().rank < Rank::kUnusual || is_drift(failing.result) ||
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

// The program with each plain form of the call whose allocations it refuses.
std::vector<Program> without_refusal(const Catalogue& catalogue, const Program& program) {
  const auto step = std::ranges::find(
      program, Probe::kRefuse, [&](const Step& it) { return catalogue.actions[it.action].probe; });
  if (step == program.end()) return {};
  const Action& refusing = catalogue.actions[step->action];
  const auto handles = std::span(refusing.params).first(refusing.params.size() - 1);
  std::vector<Program> programs;
  for (ActionId id = 0; id < std::ssize(catalogue.actions); ++id)
    if (const Action& it = catalogue.actions[id];
        it.probe == Probe::kNone && it.api == refusing.api && it.enabled() && !it.fails &&
        !it.enlarges && std::ranges::equal(it.params, handles, {}, &Param::types, &Param::types) &&
        std::ranges::all_of(it.params, &Param::is_handle))
      programs.push_back(with_action(catalogue, program, step - program.begin(), id));
  return programs;
}

}  // namespace

Finding diagnose(const RunResult& result) {
  const Suspicion& best = result.suspects.front();
  return diagnose(*result.failure, fmt::format("# cause: {}\n# verdict: {}\n", best.text,
                                               best.misuse ? "misuse" : "bug"));
}

Minimizer::Minimizer(const Binding& binding)
    : binding_(binding), guarded_(binding, Memory::kGuard) {
  if (std::ranges::any_of(binding.catalogue.actions, &Action::observes))
    reusing_.emplace(binding, Memory::kReuse);
  guarded_.prove_armed();
}

std::vector<Worker*> Minimizer::workers() {
  return reusing_ ? std::vector{&guarded_, &*reusing_} : std::vector{&guarded_};
}

void Minimizer::avoid(std::span<const uint64_t> suspects) {
  for (const Worker* worker : workers()) {
    worker->channel().known.size = suspects.size();
    std::ranges::copy(suspects, worker->channel().known.items.begin());
  }
}

Case Minimizer::minimized(Worker& worker, RunOptions options, Case failing, bool new_forks) {
  const Catalogue& catalogue = binding_.catalogue;
  const RunResult original = failing.result;
  // IR with a cycle makes one candidate overflow the stack, and the next hang, both slowly.
  const bool hangs = original.failure->kind == Kind::kHang;
  const bool is_hazard = failing.suspect().rank <= Rank::kDamage;
  const double patience =
      hangs || (is_hazard && !is_slow(catalogue, failing.program)) ? kHangPatience : 1;
  // Facts about freed or unbuilt memory do not depend on what else the program does.
  Finding first = diagnose(original);
  const bool is_sure = first.diagnosis->hazard < Hazard::kFailedCall;
  const auto cpu_seconds = [&] { return worker.usage().own_seconds; };
  const double deadline = cpu_seconds() + kMostSeconds, wall_deadline = now() + kMostWallSeconds;
  // Without a hazard to explain it, the call may only be slow, and must not shrink to a quick one.
  const std::optional<ActionId> endless =
      hangs && is_hazard ? action_at(with_teardown(catalogue, failing.program), original.step)
                         : std::nullopt;
  bool may_change_cause = false;
  const auto still_fails = [&](const Program& candidate) {
    if (cpu_seconds() > deadline || now() > wall_deadline) return false;
    if (new_forks) worker.retire();
    RunResult result =
        run(worker, options.abandon ? candidate : with_teardown(catalogue, candidate), options,
            endless, patience);
    if (!result.failure) return false;
    // Or a memory error would shrink to the abort that may fairly answer a refused allocation.
    if (first.diagnosis->hazard == Hazard::kAllocationRefused &&
        result.failure->kind != original.failure->kind)
      return false;
    if (may_change_cause ? !uses_same_memory(result, original)
        : is_sure        ? diagnose(result).cause != first.cause
                         : !has_same_suspect(result, original))
      return false;
    if (!hangs && !is_sure && is_hazard && result.failure->kind == Kind::kHang &&
        result.suspects.front().text != original.suspects.front().text)
      return false;
    failing.result = std::move(result);
    return true;
  };
  options.measure = original.check.form == Check::Form::kSteady;
  failing.program =
      minimize(catalogue, failing.program, still_fails, likely_steps(catalogue, failing));
  // A call may be needed only for the name, and a part of the program show a simpler cause.
  may_change_cause = !reusing_ && is_sure && original.failure->facts.freed &&
                     first.diagnosis->hazard != Hazard::kAllocationRefused &&
                     first.diagnosis->hazard != Hazard::kRace;
  if (may_change_cause) {
    const Case named = failing;
    failing.program = minimize(catalogue, failing.program, still_fails);
    // A drop is what shows that a second link of a chain lacks its keep-alive too.
    if (calls_in(catalogue, failing.program) == calls_in(catalogue, named.program)) failing = named;
  }
  may_change_cause = false;
  first = diagnose(failing.result);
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

std::optional<Case> Minimizer::reduce(const Program& program, const RunOptions& first,
                                      std::optional<int> endless_step) {
  const Program whole = with_teardown(binding_.catalogue, program);
  for (const auto& [worker, batched] :
       {std::pair{&guarded_, true}, {&guarded_, false}, {reusing(), true}}) {
    if (!worker) break;
    const RunOptions options{.batched = batched,
                             .page_for_each = first.page_for_each,
                             .avoid = first.avoid,
                             .measure = first.measure};
    worker->retire();
    const std::optional<ActionId> endless = action_at(whole, endless_step);
    const Case failing{program, run(*worker, whole, options, endless, 1), worker->memory(),
                       batched};
    if (!failing.result.failure) continue;
    // Candidates that pass share a fork, so what they left behind may be what fails the last one.
    Case quick = minimized(*worker, options, failing, false);
    worker->retire();
    // A refusal takes the blame for whatever follows, so it has to be needed.
    for (const Program& plain : without_refusal(binding_.catalogue, quick.program))
      if (worker->run(with_teardown(binding_.catalogue, plain), options).failure)
        if (std::optional<Case> simpler = reduce(plain, first)) return simpler;
    worker->retire();
    const bool is_steady = quick.result.check.form == Check::Form::kSteady;
    RunOptions alone = options;
    alone.measure = is_steady;
    alone.abandon = !is_steady;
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

}  // namespace dangle
