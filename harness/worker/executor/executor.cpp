#include "worker/executor/executor.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <ranges>

#include "program/render.h"
#include "support/error.h"
#include "worker/executor/feedback.h"
#include "worker/executor/step_timer.h"

namespace dangle {
namespace {

Executor* current = nullptr;

// `i` numbers the readings. The repeats between them vary, so as not to keep time with the
// trimming.
constexpr const char* kFillCaches = R"(once = scenario
def scenario():  # A bounded cache fills, and is trimmed.
    until = time.process_time() + 0.02
    for _ in range(i * i // 3 + 1):
        if time.process_time() < until:
            once()
)";

template <typename Result, typename... Args>
void find_or_ignore(Result (*&function)(Args...), const char* name) {
  function = reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_DEFAULT, name));
  if (!function) function = [](Args...) { return Result(); };
}

void share(const Suspect& suspect, List<SharedSuspect, 48>& list) {
  SharedSuspect* shared = list.add();
  if (!shared) return;
  shared->rank = suspect.rank;
  shared->misuse = suspect.misuse;
  shared->cause.size = 0;
  for (const std::string_view word : suspect.words) shared->cause.append(word);
}

// Through pointers, so that the compiler cannot remove it, and in memcpy, so that ASan sees it.
void read_freed_memory(void (*next_step)(int)) {
  void* (*volatile allocate)(size_t) = std::malloc;
  void (*volatile release)(void*) = std::free;
  void* (*volatile copy)(void*, const void*, size_t) = std::memcpy;
  std::array<char, 64> bytes;
  void* block = allocate(bytes.size());
  next_step(1);
  release(block);
  next_step(2);
  copy(bytes.data(), block, bytes.size());
}

bool calls_binding(const Action& action) {
  return action.role != Role::kDrop && action.role != Role::kCollect;
}

// A native class that is made at run time must release itself as each instance dies.
Suspect unreleased_class(const Gauge& gauge) {
  return {Rank::kCall, {"instances never release their class: ", gauge.subject}};
}

bool ends_by_making(const Catalogue& catalogue, std::span<const Step> program,
                    std::string_view type) {
  for (const Step& step : program | std::views::reverse)
    if (const Action& action = catalogue.actions[step.action]; calls_binding(action))
      return action.result != kNoType && catalogue.types[action.result].name == type;
  return false;
}

// It counts objects of the whole process, not those of one operand.
bool counts_all(const Action& action) {
  return action.role == Role::kCount && action.params.empty();
}

}  // namespace

Executor::Fence::Fence() {
  find_or_ignore(begin, "dangle_fence_begin");
  find_or_ignore(step, "dangle_fence_step");
  find_or_ignore(exact, "dangle_fence_exact");
  find_or_ignore(end, "dangle_fence_end");
  find_or_ignore(dangles, "dangle_fence_dangles");
  find_or_ignore(worn, "dangle_fence_worn");
}

Executor::Executor(Catalogue catalogue, Reference evaluate, Channel& channel)
    : catalogue_(std::move(catalogue)),
      model_(make_ownership(catalogue_)),
      evaluate_(std::move(evaluate)),
      channel_(channel),
      gauges_(catalogue_, evaluate_),
      variables_(evaluate_("[None] * " + std::to_string(kMaxSteps))) {
  static PyMethodDef body = {"body", on_body, METH_VARARGS, nullptr};
  current = this;
  for (size_t at = 0; at < kMaxSteps; ++at)
    bodies_.emplace_back(PyCFunction_NewEx(&body, Reference(PyLong_FromSize_t(at)).get(), nullptr));
  compile_written_actions();
  // A first program makes the fence set itself up and forget the warm-up, which no fork should pay.
  fence_.begin(1);
  fence_.end();
}

PyObject* Executor::function_for(const Step& step) {
  const Action& action = catalogue_.actions[step.action];
  Reference& function = functions_[hash_call(catalogue_, step)];
  if (function) return function.get();
  function = evaluate_(render_function(action, step));
  // A library can name a member or a keyword so that no Python can spell it.
  if (!function && action.discovered) {
    PyErr_Clear();
    function = evaluate_("lambda *given: 1 / 0");
  }
  if (!function) throw Error("the Python of action " + action.name + " does not compile");
  PyObject_GC_UnTrack(function.get());  // Or each collection would visit thousands of them.
  if (Step* noted = channel_.compiled.add()) *noted = step;
  return function.get();
}

void Executor::catch_up() {
  const std::span<const Step> noted = channel_.compiled.view();
  // A fork with a corrupt heap can write anything here.
  const auto is_sound = [&](const Step& step) {
    if (step.action < 0 || step.action >= std::ssize(catalogue_.actions)) return false;
    const Action& action = catalogue_.actions[step.action];
    for (size_t i = 0; i < action.params.size(); ++i)
      if (!action.params[i].is_handle() &&
          static_cast<size_t>(step.args[i]) >= action.params[i].choices.size())
        return false;
    return action.enabled();
  };
  for (const Step& step : std::vector(noted.begin(), noted.end()))
    if (is_sound(step)) function_for(step);
  channel_.compiled.size = 0;
}

// Done before the first fork, so that no fork pays for it again.
void Executor::compile_written_actions() {
  for (size_t id = 0; id < catalogue_.actions.size(); ++id) {
    const Action& action = catalogue_.actions[id];
    if (action.discovered || !action.enabled()) continue;
    function_for({.action = static_cast<ActionId>(id)});
    for (size_t i = 0; i < action.params.size(); ++i)
      for (Step step{.action = static_cast<ActionId>(id)};
           ++step.args[i] < std::ssize(action.params[i].choices);)
        function_for(step);
  }
}

void Executor::run() {
  Trace& trace = channel_.trace;
  const RunOptions& options = channel_.options;
  program_ = channel_.program.view();
  trace.violation.size = 0;
  for (size_t at = 0; at < program_.size(); ++at)
    if (catalogue_.actions[program_[at].action].enabled())
      compiled_[at] = function_for(program_[at]);
  is_repeat_ = false;
  trace.slow_step = -1;
  std::fill_n(trace.seconds.begin(), program_.size(), 0);
  const Gauge* drifting = nullptr;
  // What is leaked on the way out of a refused allocation, which is no bug, holds references too.
  const bool refuses = has_probe(catalogue_, program_, Probe::kRefuse);
  // A known count would rise in every program that has an instance, and hide any other drift.
  const auto may_rise = [&](const Gauge& gauge) {
    return refuses ||
           std::ranges::binary_search(channel_.known.view(), unreleased_class(gauge).hash());
  };
  // The first run is never measured: it may free just as much of an earlier program as it leaks.
  if (run_once() && (options.measure || (options.measure_new && has_unmeasured_call()))) {
    bool is_judged = true;
    drifting = gauges_.find_drift([&] { return is_judged = run_once(); }, may_rise);
    if (!drifting && is_judged) for_each_call([](bool& is_steady) { is_steady = true; });
  }
  const std::string reading =
      drifting ? (gauges_.rose(*drifting) ? kFillCaches : "") + drifting->python : "";
  if (drifting)
    report_drift(drifting->kind,
                 {.form = Check::Form::kSteady, .python = reading, .message = drifting->message});
  if (drifting && trace.violation.size && gauges_.rose_without_a_leak(*drifting) &&
      ends_by_making(catalogue_, program_, drifting->subject)) {
    trace.of_step.size = 0;
    share(unreleased_class(*drifting), trace.of_step);
  }
  trace.worn = fence_.worn() != 0;
}

// A call is an action with one of its choices, and how that ended.
template <typename Visit>
void Executor::for_each_call(const Visit& visit) const {
  for (size_t at = 0; at < program_.size(); ++at) {
    const Step& step = program_[at];
    const StepState outcome = channel_.trace.outcomes[at];
    if (outcome != StepState::kReturned && outcome != StepState::kRaised) continue;
    const std::vector<Param>& params = catalogue_.actions[step.action].params;
    Features calls;
    calls.add(step.action, outcome);
    for (size_t i = 0; i < params.size(); ++i)
      if (!params[i].is_handle()) calls.add(step.action, outcome, i, step.args[i]);
    for (const uint64_t call : calls.hashes())
      visit(channel_.steady[call % channel_.steady.size()]);
  }
}

bool Executor::has_unmeasured_call() const {
  bool found = false;
  for_each_call([&](bool is_steady) { found = found || !is_steady; });
  return found;
}

// True if the program ran to its end and released everything.
bool Executor::run_once() {
  Trace& trace = channel_.trace;
  model_->reset();
  kept_a_variable_ = false;
  trace.dangling.size = 0;
  trace.body_ran_in = -1;
  trace.of_step.size = trace.damage.size = damage_shared_ = 0;
  std::fill_n(trace.outcomes.begin(), program_.size(), StepState::kNotRun);

  if (!program_.empty() && counts_all(catalogue_.actions[program_.back().action]) &&
      catalogue_.actions[program_.back().action].enabled()) {
    const Reference count = call(program_.size() - 1);
    live_before_ = count ? PyLong_AsLongLong(count.get()) : 0;
    PyErr_Clear();
  }

  relay_.begin(program_.first(channel_.options.counted), channel_.options.relay);
  fence_.begin(!channel_.options.batched ? 0 : channel_.options.page_for_each ? 2 : 1);
  if (channel_.options.self_test) read_freed_memory(fence_.step);
  StepTimer timer(trace);
  for (size_t at = 0; at < program_.size() && !has_stopped(); ++at) {
    if (program_[at].inside) continue;
    running_ = at;
    const bool is_watched = std::cmp_equal(at, channel_.options.watched_step);
    if (is_watched) fence_.exact(1);
    run_step(at);
    if (is_watched) fence_.exact(0);
    note_dangling(at);
    if (!is_repeat_) timer.note_end_of(at);
  }
  running_.reset();
  if (trace.exiting) {
    fence_.end();
    fence_.begin(false);  // No further step will come to protect what the shutdown frees.
  }
  if (has_stopped() || channel_.options.abandon) return false;

  // The teardown misses a variable whose drop was in a body that never ran.
  announce(program_.size(), {});
  bool released = false;
  for (const Step& step : program_) {
    const Var var = step.result;
    if (var == kNoVar || PyList_GetItem(variables_.get(), var) == Py_None) continue;
    assign(var, Reference::borrow(Py_None));
    released = true;
  }
  fence_.end();
  is_repeat_ = true;
  // A program that is to exit has no teardown, even if that step could not run.
  const bool lacks_teardown =
      !program_.empty() && catalogue_.actions[program_.back().action].role == Role::kExit;
  return !kept_a_variable_ && !released && !lacks_teardown;
}

bool Executor::has_stopped() const {
  return channel_.trace.violation.size != 0 || channel_.trace.exiting;
}

bool Executor::is_known(uint64_t cause) const {
  return channel_.options.avoid && std::ranges::binary_search(channel_.known.view(), cause);
}

void Executor::announce(size_t at, const Forecast& forecast) {
  Trace& trace = channel_.trace;
  trace.step = static_cast<int>(at);
  trace.heartbeat.store(trace.heartbeat.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
  trace.of_step.size = 0;
  for (const Suspect& suspect : forecast.suspects) share(suspect, trace.of_step);
  while (damage_shared_ < model_->damage().size())
    share(model_->damage()[damage_shared_++], trace.damage);
  fence_.step(trace.step);
}

// A handle that points into what a step has freed is about to fail, which is worth keeping.
void Executor::note_dangling(size_t at) {
  const RunOptions& options = channel_.options;
  const Action& action = catalogue_.actions[program_[at].action];
  const bool is_watched = options.watched_step >= 0 && at + 1 == options.counted && !is_repeat_;
  const int since = is_watched ? options.watched_step : static_cast<int>(at);
  if (!is_watched && !(options.page_for_each && options.avoid && at < options.counted &&
                       (action.frees || is_drop(action)) && !is_repeat_))
    return;
  for (const Step& step : program_.first(at + 1)) {
    if (step.result == kNoVar || !model_->exists(step.result) ||
        !fence_.dangles(PyList_GetItem(variables_.get(), step.result), since))
      continue;
    if (is_watched) *channel_.trace.dangling.add() = step.result;
    Features features;
    features.add('p', step.action, program_[at].action);
    count_features(features, StepState::kReturned, channel_.coverage);
  }
}

void Executor::tally(size_t at, StepState outcome) {
  channel_.trace.outcomes[at] = outcome;
  const Step& step = program_[at];
  const Action& action = catalogue_.actions[step.action];
  if (at >= channel_.options.counted || is_repeat_) return;
  Tally& tally = channel_.tally;
  if (calls_binding(action))
    ++(outcome == StepState::kSkipped   ? tally.skipped
       : outcome == StepState::kAvoided ? tally.avoided
                                        : tally.steps);
  if (outcome != StepState::kRunning) return;
  tally.reached[step.action] = true;
  for_each_operand(catalogue_, step, [&](Var var) {
    const GridPlace place = model_->place_of(step, var);
    ++tally.grid[place.use][place.handle][place.death];
  });
}

void Executor::run_step(size_t at) {
  const Step& step = program_[at];
  const Action& action = catalogue_.actions[step.action];
  bool usable = action.enabled() && !channel_.options.skipped[at] &&
                !(step.inside && action.role == Role::kExit);
  for_each_operand(catalogue_, step, [&](Var var) { usable = usable && model_->exists(var); });
  if (!usable) return tally(at, StepState::kSkipped);

  const Forecast& forecast = model_->forecast(step);
  if (std::ranges::any_of(forecast.suspects, [&](const Suspect& suspect) {
        return suspect.rank != Rank::kAction && is_known(suspect.hash());
      })) {
    if (is_drop(action)) {
      Py_IncRef(PyList_GetItem(variables_.get(), step.args[0]));
      assign(step.args[0], Reference::borrow(Py_None));
      model_->abandon(step.args[0]);
      kept_a_variable_ = true;
      relay_.spoil();
    }
    return tally(at, StepState::kAvoided);
  }

  Features features;
  model_->describe(step, features);
  announce(at, forecast);
  // A result that is handed on is no call of the binding, and so is not counted.
  if (Reference spare = relay_.take(step)) return observe(at, std::move(spare));
  tally(at, StepState::kRunning);
  body_calls_[at] = 0;
  observe(at, call(at));
  if (at < channel_.options.counted)
    count_features(features, channel_.trace.outcomes[at], channel_.coverage);
}

Reference Executor::call(size_t at) {
  const Step& step = program_[at];
  if (is_drop(catalogue_.actions[step.action])) {
    relay_.offer(step.args[0], PyList_GetItem(variables_.get(), step.args[0]));
    assign(step.args[0], Reference::borrow(Py_None));
    return Reference::borrow(Py_None);
  }
  std::array<Reference, kMaxParams> places;
  size_t count = 0;
  for_each_operand(catalogue_, step,
                   [&](Var var) { places[count++] = Reference(PyLong_FromLong(var)); });
  static_assert(kMaxParams == 8);
  return Reference(PyObject_CallFunctionObjArgs(compiled_[at], bodies_[at].get(), variables_.get(),
                                                places[0].get(), places[1].get(), places[2].get(),
                                                places[3].get(), places[4].get(), places[5].get(),
                                                places[6].get(), places[7].get(), nullptr));
}

void Executor::assign(Var var, Reference value) {
  PyList_SetItem(variables_.get(), var, value.release());
}

void Executor::observe(size_t at, Reference value) {
  const Step& step = program_[at];
  const Action& action = catalogue_.actions[step.action];
  Observation seen{.returned = static_cast<bool>(value)};
  if (!value) {
    seen.refused = PyErr_ExceptionMatches(PyExc_RuntimeError) != 0;
    PyErr_Clear();
  }
  if (has_stopped()) return;
  channel_.trace.outcomes[at] = value ? StepState::kReturned : StepState::kRaised;

  Reference text;
  if (value && action.observes && value.has_type_flag(Py_TPFLAGS_UNICODE_SUBCLASS)) {
    text = Reference(PyUnicode_AsEncodedString(value.get(), "utf-8", "replace"));
    seen.reading = PyBytes_AsString(text.get());
  } else if (value && action.observes && value.has_type_flag(Py_TPFLAGS_LONG_SUBCLASS)) {
    int64_t number = PyLong_AsLongLong(value.get());
    PyErr_Clear();
    if (counts_all(action)) number = std::max<int64_t>(0, number - live_before_ - relay_.gain());
    if (action.role == Role::kCount && !counts_all(action) && number != 0) relay_.spoil();
    seen.reading = number;
  }
  if (value && value.get() != Py_None && step.result != kNoVar && action.argument.empty()) {
    seen.object = value.get();
    assign(step.result, std::move(value));
  }

  const std::optional<Violation> violation = model_->record(step, seen);
  channel_.trace.exiting = action.role == Role::kExit;
  if (!violation) return;
  if (!violation->cause) return report_drift(violation->kind, violation->check);
  if (is_known(violation->cause->hash())) return;
  channel_.trace.of_step.size = 0;
  share(*violation->cause, channel_.trace.of_step);
  report(violation->kind, violation->check);
}

PyObject* Executor::on_body(PyObject* index, PyObject* arguments) {
  current->run_body(PyLong_AsSize_t(index),
                    PyTuple_Size(arguments) > 0 ? PyTuple_GetItem(arguments, 0) : nullptr);
  return Reference::borrow(Py_None).release();
}

void Executor::run_body(size_t at, PyObject* argument) {
  if (at >= program_.size() || !running_) return;
  const Step& step = program_[at];
  const Action& action = catalogue_.actions[step.action];
  const StepState outcome = channel_.trace.outcomes[at];
  const bool is_later = action.deferred && outcome == StepState::kReturned && !in_body_ &&
                        !is_drop(catalogue_.actions[program_[*running_].action]);
  if (outcome != StepState::kRunning && !is_later) return;
  const int call = action.param_named("call");
  if (body_calls_[at]++ != (call < 0 ? 0 : step.args[call])) return;

  if (argument && step.result != kNoVar) assign(step.result, Reference::borrow(argument));
  model_->enter_body(step, argument);
  if (step.inside) return;
  channel_.trace.body_ran_in = static_cast<int>(*running_);
  in_body_ = true;
  for (size_t inner = at + 1; inner < program_.size() && program_[inner].inside; ++inner)
    if (!has_stopped()) run_step(inner);
  model_->leave_body();
  in_body_ = false;
  if (!has_stopped()) announce(*running_, model_->forecast(program_[*running_]));
}

void Executor::report(std::string_view kind, const Check& check) {
  Trace& trace = channel_.trace;
  trace.violation.assign(kind);
  trace.check_form = check.form;
  trace.check_other = check.other;
  trace.check_python.assign(check.python);
  trace.check_message.assign(check.message);
}

// Any step may be to blame. Minimising removes the innocent, and then it is the last one.
void Executor::report_drift(std::string_view kind, const Check& check) {
  Trace& trace = channel_.trace;
  List<SharedSuspect, 48> blamed{};
  for (size_t at = program_.size(); at-- > 0;) {
    const Action& action = catalogue_.actions[program_[at].action];
    const StepState outcome = trace.outcomes[at];
    if ((outcome != StepState::kReturned && outcome != StepState::kRaised) ||
        !calls_binding(action) || action.role == Role::kCount)
      continue;
    const std::string& name = action.api.empty() ? action.name : action.api[0];
    // A leaked object also holds references, so either cause explains the other's symptom.
    const Suspect leak{Rank::kCall, {"leak in ", name}};
    const Suspect drift{Rank::kCall, {"reference count drift in ", name}};
    if (is_known(leak.hash()) || is_known(drift.hash())) return;
    share(kind == "leak" ? leak : drift, blamed);
  }
  trace.of_step = blamed;
  // A guarded build takes what the model calls damage in its stride.
  if (catalogue_.promises.guarded) trace.damage.size = 0;
  report(kind, check);
}

}  // namespace dangle
