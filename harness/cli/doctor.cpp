// dangle doctor: checks that a binding can be fuzzed, and says with what.
#include <fmt/core.h>

#include <memory>

#include "cli/target_options.h"
#include "program/teardown.h"
#include "support/terminal.h"
#include "worker/script.h"
#include "worker/worker.h"

namespace dangle {
namespace {

constexpr double kExploreSeconds = 3;

void row(std::string_view label, std::string_view text) {
  fmt::print("{:10}{}\n", label, one_line(text));
  std::fflush(stdout);
}

// Scripts have a mode of the detector to themselves, which needs more address space.
// Returns what it cannot see in this kind of Python.
std::string prove_scripts(const Target& target) {
  ScriptOptions options{.symbolize = false};
  const ScriptResult result = run_script(target, "", options);
  if (!result.was_armed)
    throw Error(
        "the detector missed a planted use-after-free in a script, so a clean run would mean "
        "nothing" +
        (result.degraded.empty() ? "" : ": " + result.degraded[0]));
  return result.limits;
}

void make_an_object(Worker& worker, const Catalogue& catalogue) {
  // One that needs no operand, since there may be no examples.
  const auto maker = std::ranges::find_if(catalogue.actions, [](const Action& action) {
    return action.enabled() && action.result != kNoType && action.probe == Probe::kNone &&
           !action.fails && std::ranges::none_of(action.params, &Param::is_handle);
  });
  if (maker == catalogue.actions.end())
    return row("worker",
               "no way was found to make an object; record a program that uses the package");
  const Program program = {
      {.action = static_cast<ActionId>(maker - catalogue.actions.begin()), .result = 0}};
  const RunResult result = worker.run(with_teardown(catalogue, program), {});
  if (result.failure || result.outcomes[0] != StepState::kReturned)
    throw Error(fmt::format("a worker cannot run {}{}", maker->name,
                            result.failure ? ": " + one_line(result.failure->detail) : ""));
  for (const std::string& why : worker.degradations()) row("degraded", why);
  row("worker", "it made and dropped an object of type " + catalogue.types[maker->result].name);
}

int doctor(const TargetOptions& options, bool list) {
  const Binding binding = options.probe(kExploreSeconds);
  const Catalogue& catalogue = binding.catalogue;
  row("python", fmt::format("{} ({})", binding.target.python, binding.target.python_version));
  const Profiles& profiles = binding.target.profiles;
  row("package", binding.target.package + binding.target.confinement);
  row("profile", profiles.names.back() +
                     (profiles.home == binding.target.package ? "" : ", for " + profiles.home));
  row("binding",
      catalogue.technology.empty() ? "no extension module was seen" : catalogue.technology);
  row("promises", catalogue.promises.guarded
                      ? "handles keep their owners alive, and dead ones raise"
                  : catalogue.promises.identity ? "one Python object for each native one"
                                                : "none");
  Worker worker(binding, Memory::kGuard);
  worker.prove_armed();
  const std::string limits = prove_scripts(binding.target);
  row("detector", name_of(Detectors{}, binding.target) + ": it caught a planted use-after-free");
  if (!limits.empty()) row("limits", limits);
  for (const std::string& note : catalogue.notes)
    if (note != limits) row("note", note);
  make_an_object(worker, catalogue);
  row("actions", fmt::format("{}, of which {} were discovered from {} entry points",
                             std::ranges::count(catalogue.actions, true, &Action::enabled),
                             std::ranges::count(catalogue.actions, true, &Action::discovered),
                             catalogue.api.size()));
  if (list)
    for (const Type& type : catalogue.types) row("type", type.name);
  for (const Action& action : catalogue.actions) {
    if (!action.enabled())
      row("off", fmt::format("{} needs {}", action.name, action.missing));
    else if (list)
      row("on", fmt::format("{}: {}", action.name, action.python));
  }
  return 0;
}

const Registration registration([] {
  const auto target = std::make_shared<TargetOptions>();
  const auto list = std::make_shared<bool>(false);
  Command command{"doctor",
                  "Check that a binding can be fuzzed, and list the actions that it lacks",
                  "  dangle doctor --python env/bin/python --package jaxlib.mlir\n"
                  "  dangle doctor --actions my-actions.toml --list",
                  {{"--list", "", "List every type, and every action with its Python", list.get()}},
                  [=] { return doctor(*target, *list); }};
  target->add_to(command.options);
  return command;
});

}  // namespace
}  // namespace dangle
