#include "report/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "findings/lock.h"
#include "report/results.h"
#include "support/error.h"

namespace dangle {
namespace {

// Smaller is better: it still fails, has a script that runs, needs no misuse, fails reliably, is
// short.
auto rank(const Finding& finding) {
  const double rate = finding.runs ? static_cast<double>(finding.failures) / finding.runs : 0;
  return std::tuple(finding.status == Status::kFixed, finding.script.empty(),
                    finding.status == Status::kCannotRun, finding.verdict, -rate,
                    std::ranges::count(finding.script, '\n'), finding.script.size(),
                    finding.input.size(), std::string_view(finding.script));
}

// Of two statuses, the earlier one here stands.
size_t urgency_order(Status status) {
  constexpr std::array kOrder = {Status::kBackAgain, Status::kStillFailing, Status::kNew,
                                 Status::kCannotRun, Status::kInBaseline,   Status::kFixed};
  return std::ranges::find(kOrder, status) - kOrder.begin();
}

void unite(std::vector<std::string>& names, const std::vector<std::string>& more) {
  std::set<std::string> all(names.begin(), names.end());
  all.insert(more.begin(), more.end());
  names.assign(all.begin(), all.end());
}

// Whether one run's entry covers another run's finding. A group is known only as far as its members
// are.
bool excuses(const Finding& listed, const Finding& other) {
  if (listed.known.empty()) return false;
  if (!other.known.empty() || !other.is_group()) return true;
  return std::ranges::all_of(other.also_in, [&](const std::string& member) {
    return std::ranges::count(listed.also_in, member) > 0;
  });
}

// What describes a script, such as its sites, plain run and environment, stays with that script.
void add_finding(Finding& kept, Finding other) {
  if (rank(other) < rank(kept)) std::swap(kept, other);
  kept.hits += other.hits;
  if (urgency_order(other.status) < urgency_order(kept.status)) {
    kept.status = other.status;
    kept.status_reason = other.status_reason;
  }
  kept.found_at = std::min(kept.found_at, other.found_at);
  if (!excuses(kept, other)) kept.known = excuses(other, kept) ? other.known : "";
  unite(kept.aliases, other.aliases);
  unite(kept.also_in, other.also_in);
  if (!kept.diagnosis && other.diagnosis) {
    kept.diagnosis = other.diagnosis;
    kept.bug_class = other.bug_class;
    kept.origin = other.origin;
  }
  if (kept.environment.python.empty()) kept.environment = other.environment;
  if (kept.plain_run.empty() && kept.script == other.script) kept.plain_run = other.plain_run;
}

// A finding of release 0.1 joins the one that a later run made of its script. Returns their ids.
std::vector<std::string> fold_renamed(std::map<std::string, Finding>& findings) {
  std::vector<std::string> folded;
  for (auto& [id, finding] : findings) {
    for (const std::string& alias : std::vector(finding.aliases)) {
      const auto found = findings.find(alias);
      if (!finding.diagnosis || found == findings.end() || found->second.diagnosis ||
          found->second.script != finding.script)
        continue;
      finding.hits += found->second.hits;
      finding.found_at = std::min(finding.found_at, found->second.found_at);
      if (finding.known.empty()) finding.known = found->second.known;
      folded.push_back(alias);
      findings.erase(found);
    }
  }
  return folded;
}

// Runs are laid end to end, as if each had resumed the one before.
void add_summary(Summary& total, const Summary& more) {
  for (Sample sample : more.timeline) {
    sample.seconds += total.seconds;
    sample.programs += total.programs;
    if (!total.timeline.empty())
      sample.coverage = std::max(sample.coverage, total.timeline.back().coverage);
    total.timeline.push_back(sample);
  }
  for (const auto count : {&Summary::programs, &Summary::steps, &Summary::skipped_steps,
                           &Summary::avoided_steps, &Summary::crashes})
    total.*count += more.*count;
  if (more.probes_done >= total.probes_done) {  // Every run goes through them from the start.
    total.probes = more.probes;
    total.probes_done = more.probes_done;
  }
  total.seconds += more.seconds;
  total.total_cpu_seconds += cpu_seconds_of(more);
  total.cpu_seconds += more.cpu_seconds;
  if (total.python.empty()) total.python = more.python;
  if (total.contract != "strict" && !more.contract.empty()) total.contract = more.contract;
  for (const auto& [cell, tries] : more.grid) total.grid[cell] += tries;
  unite(total.api_reached, more.api_reached);
  unite(total.api_not_reached, more.api_not_reached);
  std::erase_if(total.api_not_reached, [&](const std::string& name) {
    return std::ranges::binary_search(total.api_reached, name);
  });
  total.switched_off.insert(more.switched_off.begin(), more.switched_off.end());
}

// Returns how many files were new.
size_t add_corpus(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(from)) return 0;
  make_folders(to);
  size_t added = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || entry.is_symlink()) continue;
    if (entry.is_directory()) added += add_corpus(entry.path(), to / name);
    if (!entry.is_regular_file()) continue;
    const std::string content = read_file(entry.path());
    fs::path path = to / name;
    // Names are usually hashes of the content. Where they are not, both inputs are kept.
    for (int copy = 2; fs::exists(path) && read_file(path) != content; ++copy)
      path = to / fmt::format("{}-{}", copy, name);
    if (fs::exists(path)) continue;
    write_file(path, content);
    ++added;
  }
  return added;
}

// As it is, so that the merged folder does not look cleaner than its inputs.
void carry_over(const Damage& damage, const fs::path& out) {
  const fs::path copy = out / "findings" / damage.path.filename();
  if (!fs::is_directory(damage.path) || fs::exists(copy)) return;
  make_folders(copy);
  fs::copy(damage.path, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

}  // namespace

Merged merge_results(const std::vector<fs::path>& inputs, const fs::path& out) {
  // Taken late for a new folder, so that a refused merge leaves none behind.
  std::optional<FolderLock> lock;
  if (fs::exists(out)) lock.emplace(out);

  const fs::path destination = fs::weakly_canonical(fs::absolute(out));
  std::set<fs::path> folders;
  std::map<std::string, Finding> findings;
  Summary total;
  Merged merged;
  std::vector<Damage> damage;
  bool all_fail = false;  // Some run had no --fail-on.
  for (const fs::path& input : inputs) {
    Results results = load_results(input);
    if (!folders.insert(fs::canonical(input)).second) continue;
    if (destination.string().starts_with((fs::canonical(input) / "corpus" / "").string()))
      throw Error(fmt::format("{} is inside the corpus of {}; choose another --out", out.string(),
                              input.string()));
    const std::string package = results.package();
    if (total.package.empty()) total.package = package;
    if (!package.empty() && package != total.package)
      throw Error(fmt::format("{} is about {}, not {}; merge the runs of one package",
                              input.string(), one_line(package), one_line(total.package)));
    for (Finding& finding : results.findings) {
      finding.found_at += total.seconds;
      const auto [kept, fresh] = findings.try_emplace(finding.id, finding);
      if (!fresh) add_finding(kept->second, std::move(finding));
    }
    if (results.summary) add_summary(total, *results.summary);
    if (results.summary) unite(total.unchecked, results.summary->unchecked);
    if (!results.started() && fs::canonical(input) != destination)
      total.unchecked.push_back(
          fmt::format("It was merged from {}, which records no run that started.", input.string()));
    all_fail = all_fail || results.fail_on.empty();
    unite(total.fail_on, results.fail_on);
    damage.insert(damage.end(), results.damage.begin(), results.damage.end());
    for (const std::string& doubt : results.doubts())
      merged.doubts.push_back(fmt::format("{}: {}", one_line(input.string()), doubt));
  }

  if (!lock) lock.emplace(out);
  const bool in_place = folders.contains(fs::canonical(out));
  if (!in_place && (fs::exists(out / "summary.json") ||
                    (fs::exists(out / "findings") && !fs::is_empty(out / "findings"))))
    throw Error(fmt::format("{} already holds results; name it as an input too, to add to them",
                            out.string()));
  const std::vector<std::string> renamed = fold_renamed(findings);
  merged.folders = folders.size();
  merged.findings = findings.size();
  if (all_fail) total.fail_on.clear();
  // What is damaged in `out` itself must not be written over.
  load_summary(out);
  for (const auto& [id, finding] : findings) stored_finding(out, id);
  make_folders(out / "corpus");
  for (const fs::path& folder : folders)
    if (folder != fs::canonical(out))
      for (const char* corpus : {"corpus", "target-corpus", "recordings"})
        merged.corpus_files_added += add_corpus(folder / corpus, out / corpus);

  std::vector<double> times;
  for (const auto& [id, finding] : findings) {
    save_finding(out, finding);
    total.findings.push_back(id);
    times.push_back(finding.found_at);
  }
  for (const std::string& id : renamed)
    if (stored_finding(out, id)) fs::remove_all(out / "findings" / id);
  for (const Damage& each : damage) carry_over(each, out);
  std::ranges::sort(times);
  for (Sample& sample : total.timeline)
    sample.findings = std::ranges::upper_bound(times, sample.seconds) - times.begin();
  save_summary(out, total);
  return merged;
}

}  // namespace dangle
