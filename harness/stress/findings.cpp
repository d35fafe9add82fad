// Makes findings of the failures of a command.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "diagnose/cause.h"
#include "findings/summary.h"
#include "stress/stress.h"
#include "support/error.h"

namespace dangle {
namespace {

std::string source_of(const std::string& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return "";
  try {
    return read_file(file);
  } catch (const Error&) {
    return "";  // The site still has its file and line.
  }
}

// A JSON string is a Python string too.
std::string quoted(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

// The user's script, if the command is just that and the failure is all its own.
std::string whole_script(const StressOptions& options, const Failure& failure) {
  if (options.command.size() != 2 || !options.command[1].ends_with(".py")) return "";
  std::error_code ignored;
  for (const SiteRole& role : kRoles) {
    const std::optional<Site>& site = failure.sites.*role.site;
    if (site && !site->file.empty() && !fs::equivalent(site->file, options.command[1], ignored))
      return "";
  }
  return source_of(options.command[1]);
}

std::string script_that_reruns(const StressOptions& options) {
  std::string words;
  for (const std::string& word : options.command)
    words += (words.empty() ? "" : ", ") + dangle::quoted(word);
  return fmt::format(
      "# The failure needs the whole command. Run this under `dangle stress`.\n"
      "import subprocess\n\n"
      "subprocess.run([{}], cwd={}, check=True)\n",
      words, dangle::quoted(fs::current_path().string()));
}

}  // namespace

StressTriage::StressTriage(StressOptions options, fs::path reports)
    : options_(std::move(options)), reports_(std::move(reports)) {
  if (!options_.known.empty()) known_ = load_known(options_.known);
  if (!options_.out.empty()) make_folders(options_.out / "findings");
}

Finding StressTriage::add(Failure failure, int runs) {
  for (const SiteRole& role : kRoles)
    if (std::optional<Site>& site = failure.sites.*role.site)
      site->source = line_of(source_of(site->file), site->line);
  const std::string script = whole_script(options_, failure);
  std::vector<Finding> one{diagnose(failure, script)};
  mark_known(one, known_);
  Finding& finding = one.front();
  finding.script = script.empty() ? script_that_reruns(options_) : script;
  finding.runs = runs;
  finding.failures = 1;
  const std::string binding = read_note(reports_, "binding");
  finding.python = line_of(binding, 1);
  finding.package = line_of(binding, 2);
  finding.detector = name_of(options_.hook.detectors, {.asan_runtime = line_of(binding, 3)});
  if (options_.out.empty()) return finding;
  if (const std::optional<Finding> earlier = stored_finding(options_.out, finding.id)) {
    finding.hits += earlier->hits;
    finding.status = Status::kStillFailing;
  }
  save_finding(options_.out, finding);
  return finding;
}

void StressTriage::summarize(uint64_t runs, double seconds, double cpu_seconds) const {
  if (options_.out.empty()) return;
  // A campaign's figures in the same folder are kept.
  const std::string binding = read_note(reports_, "binding");
  Summary summary =
      load_summary(options_.out)
          .value_or(Summary{
              .python = line_of(binding, 1), .package = line_of(binding, 2), .contract = "strict"});
  summary.programs += runs;
  summary.seconds += seconds;
  summary.cpu_seconds += cpu_seconds;
  summary.findings.clear();
  for (const Finding& finding : load_findings(options_.out)) summary.findings.push_back(finding.id);
  save_summary(options_.out, summary);
}

}  // namespace dangle
