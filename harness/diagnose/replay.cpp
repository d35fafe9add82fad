#include "diagnose/replay.h"

#include <fmt/core.h>

#include <regex>

#include "diagnose/confirm.h"

namespace dangle {
namespace {

constexpr double kBriefExploration = 2, kLongExploration = 60;

struct Loaded {
  Binding binding;
  Program program;
};

Loaded load(const Target& target, std::string_view text, const std::vector<std::string>& files) {
  // Discovery is slow, and only its actions have a slash in their names. Exploring is slower, and
  // its actions have a hash after that.
  static const std::regex explored("/[0-9a-f]{8}\\b");
  const auto read = [&](double explore_seconds) {
    Loaded loaded{probe_binding(target, files, {text.find('/') != text.npos, explore_seconds})};
    loaded.program = parse_program(loaded.binding.catalogue, text);
    return loaded;
  };
  const auto read_explored = [&] {
    try {
      return read(kBriefExploration);
    } catch (const Error&) {
      return read(kLongExploration);
    }
  };
  Loaded loaded = std::regex_search(text.begin(), text.end(), explored) ? read_explored() : read(0);
  for (const Step& step : loaded.program)
    if (const Action& action = loaded.binding.catalogue.actions[step.action]; !action.enabled())
      throw Error(fmt::format("the program cannot run on {} in {}: {} needs {}", target.package,
                              target.python, action.name, action.missing));
  return loaded;
}

}  // namespace

std::optional<Finding> replay_program(const Target& target, std::string_view text,
                                      const std::vector<std::string>& action_files) {
  const Loaded loaded = load(target, text, action_files);
  const std::optional<Case> failing =
      Minimizer(loaded.binding).reduce(loaded.program, {.page_for_each = true, .measure = true});
  if (!failing) return std::nullopt;
  Replay replay = Confirmer(loaded.binding).confirm(*failing);
  if (!replay.finding)
    throw Error(fmt::format(
        "the program fails in a worker ({}: {}), but not as a script ({}), so there is no verdict",
        name_of(failing->result.failure->kind), failing->suspect().text, replay.reason));
  return replay.finding;
}

std::string program_script(const Target& target, std::string_view text,
                           const std::vector<std::string>& action_files) {
  const Loaded loaded = load(target, text, action_files);
  return print_script(loaded.binding.catalogue, loaded.program);
}

}  // namespace dangle
