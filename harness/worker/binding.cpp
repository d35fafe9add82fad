#include "worker/binding.h"

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "ownership/ownership.h"
#include "support/error.h"
#include "support/home.h"
#include "support/terminal.h"
#include "worker/action_files.h"
#include "worker/catalogue_json.h"
#include "worker/channel.h"
#include "worker/detectors.h"

namespace dangle {
namespace {

constexpr double kProbeSeconds = 300, kWallPerCpuSecond = 20;
constexpr size_t kMostSaid = 4000, kLargestRecording = size_t{1} << 20;

void check_recording(const fs::path& file) {
  const std::string first = line_of(read_file(file, kLargestRecording), 1);
  if (first != "# dangle-recording 1")
    throw Error(
        fmt::format(first.starts_with("# dangle-recording ")
                        ? fmt::runtime("{} is a recording of a newer format; upgrade dangle")
                        : fmt::runtime("{} does not start with the line '# dangle-recording 1'"),
                    file.string()));
}

}  // namespace

void spare_idle_threads(Environment& environment) { environment["OPENBLAS_NUM_THREADS"] = "1"; }

std::vector<std::string> inside_command(const Target& target, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {target.python, package_folder() / "inside" / "__main__.py"});
  return arguments;
}

std::vector<fs::path> recordings_in(const fs::path& out) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(out / "recordings", absent))
    if (!out.empty() && entry.path().extension() == ".py") files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

std::string probe_request(const fs::path& profiles_folder, const Target& target,
                          const std::vector<std::string>& action_files,
                          const Discovery& discovery) {
  auto request =
      nlohmann::json::parse(load_definitions(profiles_folder, target.profiles, action_files));
  request["package"] = target.package;
  request["home"] = target.profiles.home;
  request["profiles"] = target.profiles.names;
  request["options"] = {{"discover", discovery.is_on},
                        {"explore_seconds", discovery.explore_seconds},
                        {"baseline_api", discovery.baseline_api}};
  request["options"]["recordings"] =
      std::vector<std::string>(discovery.recordings.begin(), discovery.recordings.end());
  return request.dump();
}

Binding probe_binding(const Target& target, const std::vector<std::string>& action_files,
                      const Discovery& discovery) {
  const ScratchFolder scratch;
  const fs::path definitions = scratch.path() / "definitions.json";
  const fs::path resolved = scratch.path() / "catalogue.json";
  Discovery inside = discovery;  // A sandbox shows only the scratch folder.
  for (size_t at = 0; at < inside.recordings.size(); ++at) {
    inside.recordings[at] = scratch.path() / discovery.recordings[at].filename();
    check_recording(discovery.recordings[at]);
    fs::copy_file(discovery.recordings[at], inside.recordings[at]);
  }
  if (!inside.recordings.empty() && fs::exists(discovery.recordings[0].parent_path() / "files"))
    fs::copy(discovery.recordings[0].parent_path() / "files", scratch.path() / "recorded-files",
             fs::copy_options::recursive);
  write_file(definitions,
             probe_request(package_folder() / "profiles", target, action_files, inside));
  make_folders(scratch.path() / "files");
  Launch launch{inside_command(target, {"probe", definitions, resolved})};
  arm_worker(launch.environment, target, Memory::kGuard, scratch.path() / "reports");
  spare_idle_threads(launch.environment);
  spare_stacks(launch.environment);
  launch.environment["PYTHONHASHSEED"] = "0";
  launch.environment["ASAN_OPTIONS"] += ":malloc_context_size=0:quarantine_size_mb=16";
  launch.folder = scratch.path() / "files";
  target.confine(launch, scratch.path(), true);
  const Completed done = run(launch, kProbeSeconds + kWallPerCpuSecond * discovery.explore_seconds);
  // A binding that crashes only as Python exits has still answered.
  if (!fs::exists(resolved)) {
    std::string why(tail_of(done.err, kMostSaid));
    if (why.empty()) why = "the process exited without a word, as a package may on import";
    if (done.timed_out)
      why = fmt::format("no answer within {} seconds", kProbeSeconds);
    else if (auto crash = WIFSIGNALED(done.status) ? collect_failure(scratch.path() / "reports",
                                                                     done.status, done.err, true)
                                                   : std::nullopt)
      why = "it crashed: " + crash->detail;
    throw Error(fmt::format("cannot load the actions for {} in {}: {}", target.package,
                            target.python, harmless(why)));
  }
  Binding binding{target, read_file(resolved)};
  binding.catalogue = decode_catalogue(binding.json);
  if (binding.catalogue.actions.size() > kMaxActions)
    throw Error(
        fmt::format("{} has more actions than the limit of {}", target.package, kMaxActions));
  make_ownership(binding.catalogue);  // It checks the effects.
  return binding;
}

}  // namespace dangle
