#include "record/keep.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "support/error.h"
#include "support/terminal.h"
#include "worker/binding.h"
#include "worker/detectors.h"

namespace dangle {
namespace {

constexpr double kSeconds = 3600;
constexpr size_t kMostReasons = 6;

// The files come first, so that a recording never lacks one.
size_t store(const fs::path& kept, const fs::path& files, const fs::path& folder) {
  static const std::regex reference("recorded\\('([0-9a-f]{16})'\\)");
  size_t added = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(kept)) {
    const fs::path stored = folder / entry.path().filename();
    if (stored.extension() != ".py" || fs::exists(stored)) continue;
    const std::string text = read_file(entry.path());
    for (std::sregex_iterator each(text.begin(), text.end(), reference), end; each != end; ++each) {
      make_folders(folder / "files");
      write_file(folder / "files" / each->str(1), read_file(files / each->str(1)));
    }
    write_file(stored, text);
    ++added;
  }
  return added;
}

void list_commonest(const nlohmann::json& counts, std::vector<std::string>& lines) {
  std::vector<std::pair<uint64_t, std::string>> reasons;
  for (const auto& [reason, count] : counts.items()) reasons.emplace_back(count, reason);
  std::ranges::sort(reasons, std::greater());
  reasons.resize(std::min(reasons.size(), kMostReasons));
  for (const auto& [count, reason] : reasons)
    lines.push_back(fmt::format("  {:>8}  {}", count, one_line(reason)));
}

}  // namespace

Target recorded_target(const fs::path& reports, const std::string& package) {
  if (fs::exists(reports / "refused")) throw Error(one_line(read_note(reports, "refused"), 2000));
  const std::vector<CheckedModule> modules = checked_modules(reports);
  if (modules.empty())
    throw Error(fmt::format(
        "nothing was recorded: no process was seen to import an extension module{}. Check the "
        "package's name, and that the command does not use python -I, -E or -S",
        package.empty() ? "" : " of " + package));
  return open_target(modules[0].python, package);
}

std::vector<std::string> keep_recordings(const Target& target, const fs::path& reports,
                                         const fs::path& out) {
  const ScratchFolder scratch;
  const fs::path recorded = scratch.path() / "recorded", kept = scratch.path() / "kept";
  if (fs::exists(reports / "recorded"))
    fs::copy(reports / "recorded", recorded, fs::copy_options::recursive);
  for (const fs::path& folder : {recorded, kept, scratch.path() / "files", out / "recordings"})
    make_folders(folder);
  Launch launch{.argv = inside_command(target, {"keep", recorded, kept, target.package}),
                .environment = environment_for(target),
                .folder = scratch.path() / "files"};
  spare_idle_threads(launch.environment);
  target.confine(launch, scratch.path(), false);
  const Completed done = run(launch, kSeconds);
  if (!fs::exists(kept / "summary.json"))
    throw Error("the recorded calls could not be replayed:\n" + harmless(tail_of(done.err, 2000)));
  const auto summary = nlohmann::json::parse(read_file(kept / "summary.json"));
  const uint64_t calls = summary.at("calls"), replayed = summary.at("replayed");
  if (calls == 0)
    throw Error(
        "nothing was recorded: the command imported an extension module, but never called it");
  const size_t added = store(kept, recorded / "files", out / "recordings");

  uint64_t left_out = 0;
  for (const uint64_t count : summary.at("left_out")) left_out += count;
  std::vector<std::string> lines = {
      fmt::format("{} calls were recorded, and {} new programs stored in {}", calls, added,
                  (out / "recordings").string()),
      fmt::format("{:.1f}% of the calls are of a form that replays; {} could be written but did "
                  "not, or had too long a history",
                  100.0 * replayed / calls, calls - replayed - left_out)};
  if (const uint64_t count = summary.at("stand_ins"); count > 0)
    lines.push_back(
        fmt::format("{} objects that no recorded call gave have a stand-in of their type", count));
  if (const uint64_t surplus = summary.at("surplus"); surplus > 0)
    lines.push_back(
        fmt::format("{} further programs were over the limit, and were dropped", surplus));
  if (left_out > 0)
    lines.push_back(fmt::format("{} calls could not be expressed, since they took", left_out));
  list_commonest(summary.at("left_out"), lines);
  if (!summary.at("errors").empty()) lines.emplace_back("In their replay, programs met");
  list_commonest(summary.at("errors"), lines);
  return lines;
}

}  // namespace dangle
