// Parses the command line and runs one subcommand.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/command.h"
#include "support/shortage.h"
#include "support/terminal.h"
#include "support/termination.h"

namespace {

constexpr int kBadUsage = 2;

// Empty if there is none. The parser itself takes "nan", which would pass every later limit.
std::string complaint_about_number(const std::string& text) {
  if (text.starts_with('-')) return "must not be negative";
  return std::isnan(std::strtod(text.c_str(), nullptr)) ? "must be a number" : "";
}

void add_option(CLI::App& app, const dangle::Option& option) {
  CLI::Option* added = std::visit(
      [&]<typename T>(T* value) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(option.names, *value, option.help);
        } else {
          CLI::Option* made = app.add_option(option.names, *value, option.help);
          if constexpr (std::is_arithmetic_v<T>) {
            made->check(CLI::Validator(complaint_about_number, ""));
          }
          // A repeated option takes one value each time, so that it cannot swallow a positional.
          if (option.names.starts_with('-')) made->allow_extra_args(false);
          return made->type_name(option.placeholder);
        }
      },
      option.value);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  added->required(option.required);
}

int run(int argc, char** argv) {
  CLI::App app("Finds, explains and reproduces object-lifetime bugs in Python extension modules.",
               "dangle");
  app.set_version_flag("--version", "dangle " DANGLE_VERSION);
  app.require_subcommand(1);

  std::vector<dangle::Command> commands;
  for (const auto make : dangle::Registration::all()) commands.push_back(make());
  std::ranges::sort(commands, {}, &dangle::Command::name);
  for (const dangle::Command& command : commands) {
    CLI::App* sub = app.add_subcommand(command.name, command.help);
    if (command.hidden) sub->group("");
    if (!command.examples.empty()) sub->footer("Examples:\n" + command.examples);
    for (const dangle::Option& option : command.options) add_option(*sub, option);
  }
  app.footer(
      "Examples:\n"
      "  dangle fuzz --python env/bin/python --package gemmi --time 60 --out results\n"
      "  dangle stress -- python -m pytest tests\n"
      "  dangle repro issue.md --python env/bin/python\n\n"
      "Exit status: 0 nothing new found, 1 a failure found, 2 bad usage, input or set-up.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  for (const dangle::Command& command : commands)
    if (app.got_subcommand(command.name)) return command.run();
  return kBadUsage;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const dangle::TidyEnding tidy(argc, argv);
    const int status = run(argc, argv);
    // A reader such as `head` may leave once it has seen enough.
    if (std::fflush(stdout) != 0 && errno != EPIPE)
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::cerr << "dangle: " << dangle::harmless(dangle::message_of(error)) << '\n';
    return kBadUsage;
  }
}
