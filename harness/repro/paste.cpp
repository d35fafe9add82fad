#include "repro/paste.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/home.h"

namespace dangle {

namespace {

constexpr double kReadSeconds = 30;

}  // namespace

Launch own_module(const std::string& module, const Target& target) {
  // Not -m: the current folder may hold a stranger's files, such as an ast.py.
  Launch launch{.argv = {own_python(), package_folder() / "start.py", module}};
  prepend_path(launch.environment, "PYTHONPATH", package_folder().parent_path());
  if (!target.package.empty())
    for (const std::string& name : target.profiles.names)
      launch.argv.push_back("--profile=" + name);
  return launch;
}

std::vector<PastedScript> scripts_in(const Input& input, const Target& target) {
  if (input.form != Input::Form::kPaste) return {};
  const bool is_python = input.name.ends_with(".py");
  Launch launch = own_module("dangle.paste", target);
  launch.argv.insert(
      launch.argv.end(),
      {"--package=" + target.package, "--home=" + target.profiles.home, "--python=" + target.python,
       "--python-path=" + environment_for(target)["PYTHONPATH"]});
  for (const fs::path& folder : target.folders)
    launch.argv.push_back("--folder=" + folder.string());
  if (is_python) launch.argv.emplace_back("--is-python");
  const Completed done = run(launch, kReadSeconds, input.text, size_t{64} << 20);
  if (done.timed_out) {
    throw Error(
        fmt::format("reading {} took over {} s; give the script alone", input.label, kReadSeconds));
  }
  // A line of JSON, and then the bytes of each script.
  size_t at = done.out.find('\n') + 1;
  const auto answer = nlohmann::json::parse(done.out.substr(0, at), nullptr, false);
  if (done.status != 0 || !answer.is_array()) {
    throw Error(
        fmt::format("the paste reader failed in {}:\n{}", own_python(), harmless(done.err)));
  }
  std::vector<PastedScript> scripts;
  for (const auto& script : answer) {
    const size_t size = script.at("size");
    scripts.push_back({done.out.substr(at, size),
                       is_python && script.at("verbatim") ? input.name : "repro.py",
                       script.at("notes"), script.at("problem")});
    at += size;
  }
  return scripts;
}

}  // namespace dangle
