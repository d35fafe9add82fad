// Makes findings of the failures of a command.
#include <algorithm>

#include "diagnose/derive.h"
#include "diagnose/surroundings.h"
#include "findings/fail_on.h"
#include "findings/summary.h"
#include "stress/checks.h"
#include "stress/rerun.h"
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

// The user's script, if the command is just that and the failure is all its own.
std::string whole_script(const StressOptions& options, const Failure& failure,
                         const fs::path& reports) {
  if (options.command.size() != 2 || !options.command[1].ends_with(".py")) return "";
  std::error_code ignored;
  for (const SiteRole& role : kRoles) {
    const std::optional<Site>& site = failure.sites.*role.site;
    if (site && !site->file.empty() && !fs::equivalent(site->file, options.command[1], ignored))
      return "";
  }
  // The hook leaves a copy in which each release is written out.
  return options.releases_early ? read_note(reports, "released.py") : source_of(options.command[1]);
}

}  // namespace

StressTriage::StressTriage(StressOptions options, fs::path reports)
    : options_(std::move(options)),
      reports_(std::move(reports)),
      known_(options_.known.empty() ? std::vector<KnownBug>() : load_known(options_.known)) {
  if (!options_.out.empty()) make_folders(options_.out / "findings");
}

Finding StressTriage::add(Failure failure, int runs) {
  for (const SiteRole& role : kRoles)
    if (std::optional<Site>& site = failure.sites.*role.site)
      site->source = line_of(source_of(site->file), site->line);
  const std::string script = whole_script(options_, failure, reports_);
  Finding finding = diagnose(failure, script);
  for (const std::string& id : released_ids(failure, script)) finding.add_alias(id);
  finding.script = script.empty() ? script_that_reruns(options_) : script;
  has_findings_ = true;
  finding.runs = runs;
  finding.failures = 1;
  const std::vector<CheckedModule> modules = checked_modules(reports_);
  place_finding(finding, modules, options_.package);
  const bool has_asan = !modules.empty() && modules[0].has_asan;
  finding.detector = name_of(options_.hook.detectors, {.asan_runtime = has_asan ? "asan" : ""});
  if (!known_.bugs().empty()) {
    Target target = target_of(options_);
    if (!finding.python.empty() && finding.python != target.python)
      target = open_any(finding.python, options_.likely_package);
    known_.mark(finding, target);
  }
  if (options_.out.empty()) return finding;
  if (const std::optional<Finding> earlier = stored_finding(options_.out, finding.id)) {
    finding.hits += earlier->hits;
    for (const std::string& member : earlier->also_in)
      if (!std::ranges::count(finding.also_in, member)) finding.also_in.push_back(member);
    finding.status = earlier->status == Status::kFixed ? Status::kBackAgain : Status::kStillFailing;
  }
  save_finding(options_.out, finding);
  if (script.empty()) vouch_for(finding.script);
  return finding;
}

bool StressTriage::fails_the_run(const Finding& finding) const {
  return finding.known.empty() && fails_on(options_.fail_on, finding);
}

void StressTriage::summarize(uint64_t runs, double seconds, double cpu_seconds,
                             std::vector<std::string> unchecked) const {
  if (options_.out.empty()) return;
  // A campaign's figures in the same folder are kept.
  Finding any;
  place_finding(any, checked_modules(reports_), options_.package);
  Summary summary =
      load_summary(options_.out)
          .value_or(Summary{.python = any.python, .package = any.package, .contract = "strict"});
  summary.fail_on = options_.fail_on;
  summary.unchecked = std::move(unchecked);
  if (has_findings_ || checks_made(options_, reports_).any) summary.programs += runs;
  summary.seconds += seconds;
  summary.cpu_seconds += cpu_seconds;
  summary.total_cpu_seconds += cpu_seconds;
  summary.findings.clear();
  for (const Finding& finding : load_findings(options_.out)) summary.findings.push_back(finding.id);
  save_summary(options_.out, summary);
}

}  // namespace dangle
