// dangle doctor: checks that a binding can be fuzzed, and says with what.
#include <fmt/core.h>

#include <memory>

#include "cli/target_options.h"
#include "program/teardown.h"
#include "program/text.h"
#include "support/terminal.h"
#include "worker/worker.h"

namespace dangle {
namespace {

constexpr std::string_view kSmokeTest =
    "dangle-program 1\n"
    "context = context.new\n"
    "module = module.parse context=context\n"
    "module.print module=module\n";

void row(std::string_view label, std::string_view text) {
  fmt::print("{:10}{}\n", label, one_line(text));
  std::fflush(stdout);
}

void try_worker(const Binding& binding) {
  Worker worker(binding, Memory::kGuard);
  worker.prove_armed();
  row("detector", name_of(Detectors{}, binding.target) + ": it caught a planted use-after-free");
  const Program program = parse_program(binding.catalogue, kSmokeTest);
  const RunResult result = worker.run(with_teardown(binding.catalogue, program), {});
  if (result.failure || worker.channel().trace.outcomes[program.size() - 1] != StepState::kReturned)
    throw Error(fmt::format("{} cannot make a context, parse a module and print it{}",
                            binding.target.package,
                            result.failure ? ": " + one_line(result.failure->detail) : ""));
  for (const std::string& why : worker.degradations()) row("degraded", why);
  row("worker", "it parsed and printed a module");
}

int doctor(const TargetOptions& options, bool list) {
  const Binding binding = options.probe();
  const Catalogue& catalogue = binding.catalogue;
  row("python", fmt::format("{} ({})", binding.target.python, binding.target.python_version));
  row("package", binding.target.package);
  row("promises", catalogue.promises.guarded    ? "one object for each op; dead handles raise"
                  : catalogue.promises.identity ? "one object for each op"
                                                : "none: it has no live-operation map");
  try_worker(binding);
  row("actions", fmt::format("{}, of which {} were discovered from {} entry points",
                             std::ranges::count(catalogue.actions, true, &Action::enabled),
                             std::ranges::count(catalogue.actions, true, &Action::discovered),
                             catalogue.api.size()));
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
                  {{"--list", "", "List every action with its Python", list.get()}},
                  [=] { return doctor(*target, *list); }};
  target->add_to(command.options);
  return command;
});

}  // namespace
}  // namespace dangle
