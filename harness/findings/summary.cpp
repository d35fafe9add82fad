#include "findings/summary.h"

#include "findings/stored.h"

namespace dangle {
namespace {

using stored::get;
using stored::Json;

// Each list of fields serves both reading and writing.
void fields_of_summary(auto& summary, const auto& visit) {
  visit("python", summary.python);
  visit("package", summary.package);
  visit("contract", summary.contract);
  visit("programs", summary.programs);
  visit("steps", summary.steps);
  visit("skipped_steps", summary.skipped_steps);
  visit("avoided_steps", summary.avoided_steps);
  visit("crashes", summary.crashes);
  visit("probes", summary.probes);
  visit("probes_done", summary.probes_done);
  visit("seconds", summary.seconds);
  visit("cpu_seconds", summary.cpu_seconds);
  visit("total_cpu_seconds", summary.total_cpu_seconds);
  visit("fail_on", summary.fail_on);
  visit("findings", summary.findings);
  visit("unchecked", summary.unchecked);
  visit("api_reached", summary.api_reached);
  visit("api_not_reached", summary.api_not_reached);
}

void fields_of_sample(auto& sample, const auto& visit) {
  visit("seconds", sample.seconds);
  visit("programs", sample.programs);
  visit("coverage", sample.coverage);
  visit("findings", sample.findings);
  visit("memory_bytes", sample.memory_bytes);
}

auto writer(Json& json) {
  return [&json](const char* key, const auto& value) { json[key] = value; };
}

auto reader(const Json& json) {
  return [&json](const char* key, auto& value) { get(json, key, value); };
}

const Json& list_in(const Json& json, const char* key) {
  static const Json empty = Json::array();
  const Json* list = stored::field(json, key);
  if (list && !list->is_array()) throw Error(fmt::format("\"{}\" must be a list", key));
  return list ? *list : empty;
}

Summary summary_from_json(const Json& json) {
  Summary summary;
  fields_of_summary(summary, reader(json));
  get(json, "switched_off", summary.switched_off);
  for (const Json& sample : list_in(json, "timeline"))
    fields_of_sample(summary.timeline.emplace_back(), reader(sample));
  for (const Json& row : list_in(json, "grid"))
    summary.grid[{row.at(0).get<std::string>(), row.at(1).get<std::string>(),
                  row.at(2).get<std::string>()}] = row.at(3).get<uint64_t>();
  return summary;
}

// One line for each field and for each item of a list: small, and still fit for grep and diff.
std::string dump_by_lines(const Json& json) {
  std::string text;
  for (const auto& [key, value] : json.items()) {
    text += fmt::format("{}\n  \"{}\": ", text.empty() ? '{' : ',', key);
    if (!value.is_array() || value.empty()) {
      text += value.dump();
      continue;
    }
    const char* before = "[\n    ";
    for (const Json& item : value) text += std::exchange(before, ",\n    ") + item.dump();
    text += "\n  ]";
  }
  return text + "\n}\n";
}

}  // namespace

void save_summary(const fs::path& out, const Summary& summary) {
  Json json;
  json["format"] = stored::kFormat;
  fields_of_summary(summary, writer(json));
  Json& switched_off = json["switched_off"] = Json::object();
  for (const auto& [action, missing] : summary.switched_off)
    switched_off[valid_utf8(action)] = missing;
  Json& timeline = json["timeline"] = Json::array();
  for (const Sample& sample : summary.timeline)
    fields_of_sample(sample, writer(timeline.emplace_back()));
  Json& grid = json["grid"] = Json::array();
  for (const auto& [cell, tries] : summary.grid)
    grid.push_back(Json::array({std::get<0>(cell), std::get<1>(cell), std::get<2>(cell), tries}));
  stored::make_valid(json);
  make_folders(out);
  write_file_durably(out / "summary.json", dump_by_lines(json));
}

std::optional<Summary> read_summary(const fs::path& out, std::vector<Damage>& damage) {
  const fs::path file = out / "summary.json";
  try {
    if (fs::exists(file)) return stored::load(file, summary_from_json);
  } catch (const DamagedFile& problem) {
    damage.push_back({file, problem.what()});
  }
  return std::nullopt;
}

std::optional<Summary> load_summary(const fs::path& out) {
  std::vector<Damage> damage;
  std::optional<Summary> summary = read_summary(out, damage);
  for (const Damage& each : damage) set_aside(out, each);
  return summary;
}

}  // namespace dangle
