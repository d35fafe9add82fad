// The findings as a SARIF 2.1.0 log, for GitHub's code scanning. That opens an alert for every
// result, whatever its kind or suppressions, and closes an alert when its result is gone.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "findings/frames.h"
#include "report/formats.h"
#include "report/repository.h"

namespace dangle {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char *kRootBase = "SRCROOT", *kResultsBase = "RESULTS";
constexpr size_t kMaxFrames = 8;

struct Rule {
  Kind kind;
  const char *text, *remedy;
  int weakness;  // In the Common Weakness Enumeration; 0 if no one entry fits.
};

constexpr std::array kRules = {
    Rule{Kind::kUseAfterFree, "Memory is read or written after it was freed.",
         "Make the handle keep its owner alive, or make it raise once its object is gone.", 416},
    Rule{Kind::kDoubleFree, "Memory is freed twice.", "Give the object a single owner.", 415},
    Rule{Kind::kUninitialized, "An object is used although its constructor never ran.",
         "Make its methods raise until it is constructed.", 908},
    Rule{Kind::kStaleHandle, "A dead handle is accepted, or names another object.",
         "Invalidate the handles of an object when it ends.", 672},
    Rule{Kind::kRefcount, "A reference count drifts on every repeat.",
         "Balance the references on every path, those of errors included.", 911},
    Rule{Kind::kLeak, "An object outlives every reference to it.",
         "Release it, or let the collector see the cycle that holds it.", 401},
    Rule{Kind::kWrongResult, "The binding disagrees with the model of ownership.",
         "The script's last assertion says what was expected.", 0},
    Rule{Kind::kHang, "A call does not return.",
         "Look for a lock that is held twice, or a structure with a cycle.", 0},
    Rule{Kind::kAbort, "The process aborts.",
         "Check the precondition in the binding, and raise an exception.", 617},
    Rule{Kind::kCrash, "The process dies of a signal.",
         "Check the receiver and the arguments in the binding, and raise an exception.", 0}};

std::string percent_encoded(std::string_view path) {
  std::string uri;
  for (const unsigned char c : path) {
    if (std::isalnum(c) || std::string_view("/-._~").find(c) != std::string_view::npos)
      uri += static_cast<char>(c);
    else
      uri += fmt::format("%{:02X}", c);
  }
  return uri;
}

// In a SARIF message, braces mark placeholders and [text](target) is a link.
Json message(std::string_view plain) {
  std::string text;
  for (const char c : harmless(plain)) {
    if (c == '{' || c == '}') text += c;
    if (c == '(' && text.ends_with(']')) text += ' ';
    text += c;
  }
  Json json;
  json["text"] = std::move(text);
  return json;
}

Json rule_for(const Rule& rule) {
  Json json;
  json["id"] = name_of(rule.kind);
  json["shortDescription"] = message(rule.text);
  json["fullDescription"] = message(
      fmt::format("{} A Python program can bring this about through the binding.", rule.text));
  json["help"] = message(fmt::format(
      "{} The finding's folder among the run's results holds a script that shows it, and "
      "report.md. To replay it, run: dangle repro FOLDER --python EXE --package NAME",
      rule.remedy));
  json["defaultConfiguration"]["level"] = "error";
  json["properties"]["precision"] = "very-high";
  if (rule.weakness)
    json["properties"]["tags"].push_back(fmt::format("external/cwe/cwe-{}", rule.weakness));
  return json;
}

std::string folder_uri(const fs::path& folder) {
  return "file://" + percent_encoded((fs::canonical(folder) / "").string());
}

Json location_at(const fs::path& file, const char* base, int line) {
  Json location;
  Json& physical = location["physicalLocation"];
  physical["artifactLocation"]["uri"] = (base ? "" : "file://") + percent_encoded(file.string());
  if (base) physical["artifactLocation"]["uriBaseId"] = base;
  physical["region"]["startLine"] = line;
  return location;
}

// Gives the places of one finding.
class Locator {
 public:
  Locator(const Repository& repository, const fs::path& results, const Finding& finding)
      : repository_(repository),
        results_(results),
        finding_(finding),
        script_(lines_of(finding.script)) {}

  // Null where only native frames are known.
  Json of(const Site& site) const {
    if (site.file.empty() || site.line < 1) return nullptr;
    Json location = own_line(site);
    if (location.is_null() && in_script(site, script_)) location = stored(site.line);
    if (location.is_null()) {
      const std::optional<fs::path> inside = repository_.path_of(site.file);
      location = inside ? location_at(*inside, kRootBase, site.line)
                        : location_at(fs::absolute(site.file), nullptr, site.line);
    }
    if (!site.source.empty())
      location["physicalLocation"]["region"]["snippet"]["text"] = harmless(site.source);
    return location;
  }

  // Only a file of the repository can be annotated, so one is preferred: a Python line, then a
  // line of the binding. Of several, the last thing that happened counts.
  Json main() const {
    std::vector<const Site*> sites;
    for (const SiteRole& role : kRoles)
      if (const auto& site = finding_.failure.sites.*role.site) sites.insert(sites.begin(), &*site);
    for (const Site* site : sites)
      if (!own_line(*site).is_null()) return of(*site);
    for (const Site* site : sites)
      if (Json location = own_frame(*site); !location.is_null()) return location;
    for (const Site* site : sites)
      if (in_script(*site, script_)) return of(*site);
    return stored(1);
  }

 private:
  // A virtual environment inside the checkout is no part of the repository.
  std::optional<fs::path> source_named(const std::string& file) const {
    if (file.empty() || file.find("site-packages/") != std::string::npos) return std::nullopt;
    return repository_.source_named(file);
  }

  Json own_line(const Site& site) const {
    const std::optional<fs::path> file = source_named(site.file);
    if (!file || site.line < 1) return nullptr;
    // The script's name may be that of another file here.
    if (in_script(site, script_) &&
        !has_line(lines_of(read_file(repository_.root() / *file)), site))
      return nullptr;
    return location_at(*file, kRootBase, site.line);
  }

  Json own_frame(const Site& site) const {
    for (const std::string& text : site.frames) {
      if (telling_functions({text}).empty()) continue;
      const Frame frame = parse_frame(text);
      if (const std::optional<fs::path> file = source_named(frame.file))
        return location_at(*file, kRootBase, frame.line);
    }
    return nullptr;
  }

  Json stored(int line) const {
    const fs::path file =
        fs::path("findings") / finding_.id / (script_.empty() ? "finding.json" : "repro.py");
    const std::optional<fs::path> folder = repository_.path_of(results_);
    return folder ? location_at((*folder / file).lexically_normal(), kRootBase, line)
                  : location_at(file, kResultsBase, line);
  }

  const Repository& repository_;
  const fs::path& results_;
  const Finding& finding_;
  std::vector<std::string_view> script_;
};

// The script is in no commit, so the message has to carry its lines.
Json message_for(const Finding& finding) {
  const std::string& detail = finding.failure.detail;
  std::string text = one_line(title_of(finding)) + (detail.empty() ? "" : ": " + one_line(detail));
  if (const std::string note = status_note(finding); !note.empty()) text += "\n" + one_line(note);
  for (const SiteRole& role : kRoles)
    if (const auto& site = finding.failure.sites.*role.site; site && !site->source.empty())
      text += fmt::format("\n{}: {}", role.name, one_line(code_of(*site), 200));
  return message(text);
}

Json result_for(const Results& results, const Finding& finding, const Repository& repository) {
  const Standing standing = results.standing(finding);
  Json result;
  result["ruleId"] = name_of(finding.failure.kind);
  result["level"] = standing == Standing::kFailing      ? "error"
                    : standing == Standing::kInBaseline ? "note"
                                                        : "warning";
  const bool is_new = finding.status == Status::kNew || finding.status == Status::kBackAgain;
  result["baselineState"] = is_new ? "new" : "unchanged";
  result["message"] = message_for(finding);
  result["partialFingerprints"]["dangleFinding/v1"] = finding.id;
  // The only one that GitHub reads. Left out, it becomes a hash of the script's text.
  result["partialFingerprints"]["primaryLocationLineHash"] = finding.id + ":1";
  result["properties"] = {{"verdict", name_of(finding.verdict)},
                          {"class", name_of(finding.bug_class)},
                          {"origin", name_of(finding.origin)},
                          {"status", results.label(finding)},
                          {"hits", finding.hits},
                          {"flaky", finding.flaky()}};

  const Locator locator(repository, results.folder, finding);
  result["locations"].push_back(locator.main());
  Json flow, stacks;
  for (const SiteRole& role : kRoles) {
    const auto& site = finding.failure.sites.*role.site;
    if (!site) continue;
    Json frames;
    for (const std::string& frame : telling_frames(site->frames, kMaxFrames))
      frames.emplace_back()["location"]["message"] = message(frame);
    if (!frames.empty()) stacks.push_back({{"message", message(role.name)}, {"frames", frames}});
    Json location = locator.of(*site);
    if (location.is_null()) continue;
    location["message"] = message(role.name);
    flow.emplace_back()["location"] = std::move(location);
  }
  if (!flow.empty())
    result["codeFlows"].emplace_back()["threadFlows"].emplace_back()["locations"] = std::move(flow);
  if (!stacks.empty()) result["stacks"] = std::move(stacks);
  return result;
}

// A run that proves nothing must not pass for one in which every alert was fixed.
Json invocation_of(const Results& results) {
  const std::vector<std::string> doubts = results.doubts();
  Json invocation;
  invocation["executionSuccessful"] = doubts.empty();
  for (const std::string& doubt : doubts)
    invocation["toolExecutionNotifications"].push_back(
        {{"level", "error"}, {"message", message(doubt)}});
  return invocation;
}

}  // namespace

std::string to_sarif(const Results& results) {
  const Repository repository;
  Json log;
  log["$schema"] = kSchema;
  log["version"] = "2.1.0";
  Json& run = log["runs"].emplace_back();
  Json& driver = run["tool"]["driver"];
  driver["name"] = "dangle";
  driver["version"] = DANGLE_VERSION;
  for (const Rule& rule : kRules) driver["rules"].push_back(rule_for(rule));
  // A category for each package, so that one's upload does not close another's alerts.
  const std::string package = one_line(results.package());
  run["automationDetails"]["id"] = package.empty() ? "dangle/" : "dangle/" + package + "/";
  run["invocations"].push_back(invocation_of(results));
  run["originalUriBaseIds"][kRootBase]["uri"] = folder_uri(repository.root());
  run["originalUriBaseIds"][kResultsBase]["uri"] = folder_uri(results.folder);
  Json& list = run["results"] = Json::array();
  for (const Finding& finding : results.findings) {
    const Standing standing = results.standing(finding);
    if (standing != Standing::kKnown && standing != Standing::kFixed)
      list.push_back(result_for(results, finding, repository));
  }
  return log.dump() + '\n';
}

}  // namespace dangle
