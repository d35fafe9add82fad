#include "repro/paste.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/home.h"

namespace dangle {

namespace {

constexpr double kReadSeconds = 30;

// The module through which this jaxlib registers its dialects; empty for any other build.
std::string registrar_of(const Target& target) {
  for (const fs::path& folder : target.folders) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder / "_mlir_libs", absent)) {
      for (const char* const name : {"_jax_mlir_ext", "register_jax_dialects"}) {
        if (entry.path().filename().string().starts_with(name)) return name;
      }
    }
  }
  return "";
}

}  // namespace

Launch own_module(const std::string& module) {
  // -P: the current folder may hold a stranger's files, such as an ast.py.
  Launch launch{.argv = {own_python(), "-P", "-m", module}};
  prepend_path(launch.environment, "PYTHONPATH", package_folder().parent_path());
  return launch;
}

std::vector<PastedScript> scripts_in(const Input& input, const Target& target) {
  if (input.form != Input::Form::kPaste) return {};
  const bool is_python = input.name.ends_with(".py");
  Launch launch = own_module("dangle.paste");
  launch.argv.push_back("--package=" + target.package);
  if (!target.folders.empty()) launch.argv.push_back("--registrar=" + registrar_of(target));
  if (is_python) launch.argv.emplace_back("--is-python");
  const Completed done = run(launch, kReadSeconds, input.text, size_t{64} << 20);
  if (done.timed_out) {
    throw Error(
        fmt::format("reading {} took over {} s; give the script alone", input.label, kReadSeconds));
  }
  const auto answer = nlohmann::json::parse(done.out, nullptr, false);
  if (done.status != 0 || !answer.is_array()) {
    throw Error(
        fmt::format("the paste reader failed in {}:\n{}", own_python(), harmless(done.err)));
  }
  std::vector<PastedScript> scripts;
  for (const auto& script : answer) {
    scripts.push_back({script.at("source"),
                       is_python && script.at("verbatim") ? input.name : "repro.py",
                       script.at("notes"), script.at("problem")});
  }
  return scripts;
}

}  // namespace dangle
