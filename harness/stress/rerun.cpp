#include "stress/rerun.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/error.h"

namespace dangle {
namespace {

using Json = nlohmann::json;

// A JSON string is a Python string too.
std::string literal(const std::string& text) { return Json(valid_utf8(text)).dump(); }

fs::path voucher_of(const std::string& script) {
  Environment ours = current_environment();
  const fs::path cache = ours["XDG_CACHE_HOME"].empty() ? fs::path(ours["HOME"]) / ".cache"
                                                        : fs::path(ours["XDG_CACHE_HOME"]);
  if (!cache.is_absolute()) throw Error("there is no cache folder");
  return cache / "dangle" / "commands" / fmt::format("{:016x}", std::hash<std::string>()(script));
}

}  // namespace

std::string script_that_reruns(const StressOptions& options,
                               const std::vector<std::string>& tests) {
  Json how = {{"command", options.command},
              {"folder", options.folder.string()},
              {"package", options.package},
              {"reuse", options.hook.detectors.memory == Memory::kReuse},
              {"gc", options.hook.detectors.collect},
              {"fence_all", options.hook.fence_everything},
              {"switch", options.switch_often},
              {"release_early", options.releases_early}};
  if (options.seed) how["seed"] = *options.seed;
  std::vector<std::string> words;
  words.reserve(options.command.size());
  for (const std::string& word : options.command) words.push_back(literal(word));
  std::string selection;
  for (const std::string& test : tests) selection += fmt::format("    {},\n", literal(test));
  if (!tests.empty())
    selection = fmt::format(
        "import os\n\n# dangle runs only these.\ntests = [\n{}]\n"
        "os.environ[\"DANGLE_TESTS\"] = \"\\n\".join(tests)\n",
        selection);
  return fmt::format(
      "{} Run this under `dangle stress{}`.\n# stress: {}\n"
      "import subprocess\n{}\n"
      "subprocess.run([{}], cwd={}, check=True)\n",
      kWholeCommandMark, options.releases_early ? " --release early" : "",
      how.dump(-1, ' ', true, Json::error_handler_t::replace), selection, fmt::join(words, ", "),
      literal(options.folder));
}

StressOptions options_that_rerun(const std::string& script) try {
  const std::string line = line_of(script, 2);
  const Json how = Json::parse(line.substr(std::min(line.find('{'), line.size())));
  StressOptions options{.command = how.at("command"),
                        .package = how.at("package"),
                        .hook = {{how.at("reuse") ? Memory::kReuse : Memory::kGuard, how.at("gc")},
                                 how.at("fence_all")},
                        .switch_often = how.at("switch"),
                        .releases_early = how.at("release_early"),
                        .folder = how.at("folder").get<std::string>()};
  if (how.contains("seed")) options.seed = how.at("seed").get<uint64_t>();
  if (options.command.empty()) throw Error("the finding's repro.py names no command");
  return options;
} catch (const Json::exception&) {
  throw Error(
      "this finding needs its whole command, and does not say how that was run; run the command "
      "under dangle stress --reduce --out DIR");
}

void vouch_for(const std::string& script) try {
  make_folders(voucher_of(script).parent_path());
  write_file(voucher_of(script), script);
} catch (const Error&) {
  return;  // minimize then asks for --sandbox off.
}

bool is_vouched_for(const std::string& script) try {
  return read_file(voucher_of(script)) == script;
} catch (const Error&) {
  return false;
}

}  // namespace dangle
