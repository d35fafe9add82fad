// Works out which interpreter a command uses, and so whether its binding needs ASan.
#include <array>
#include <fstream>
#include <sstream>

#include "stress/stress.h"
#include "support/error.h"

namespace dangle {
namespace {

bool is_python(const fs::path& program) {
  return program.filename().string().starts_with("python");
}

// A word of the command, or of its #! line, that names a Python.
std::string interpreter_of(const std::vector<std::string>& command) {
  const Environment ours = current_environment();
  std::array<char, 256> first_line{};
  std::ifstream(find_program(command.front(), ours)).getline(first_line.data(), first_line.size());
  std::vector<std::string> words{command.front()};
  if (std::string_view(first_line.data()).starts_with("#!")) {
    std::istringstream line(first_line.data() + 2);
    for (std::string word; line >> word;) words.push_back(word);
  }
  words.insert(words.end(), command.begin() + 1, command.end());
  for (const std::string& word : words) {
    const std::string path = is_python(word) ? find_program(word, ours) : "";
    if (!path.empty() && fs::is_regular_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return "python3";
}

}  // namespace

Target target_of(const StressOptions& options) {
  const std::string python = interpreter_of(options.command);
  try {
    return options.package.empty() ? open_any(python, options.likely_package)
                                   : open_target(python, options.package);
  } catch (const NoSuchTarget&) {
    // The command may start another interpreter, or set its own module path.
    return {.package = options.package};
  }
}

void set_seed(Environment& environment, uint64_t seed) {
  environment["PYTHONHASHSEED"] = environment["DANGLE_SEED"] =
      std::to_string(static_cast<uint32_t>(seed));
}

Environment stress_environment(const StressOptions& options, const fs::path& reports) {
  Environment environment = current_environment();
  arm_program(environment, target_of(options), options.hook, reports);
  if (options.switch_often) environment["DANGLE_SWITCH"] = "1";
  for (const char* name : {"DANGLE_RECORD", "DANGLE_RELEASE", "DANGLE_TRACE"})
    environment.erase(name);
  if (options.releases_early) environment["DANGLE_RELEASE"] = "1";
  if (!options.record_into.empty()) environment["DANGLE_RECORD"] = "1";
  if (options.seed) set_seed(environment, *options.seed);
  return environment;
}

}  // namespace dangle
