// The findings as a SARIF 2.1.0 log.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "report/formats.h"

namespace dangle {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* kResultsBase = "RESULTS";
constexpr size_t kMaxFrames = 8;

struct Rule {
  Kind kind;
  const char* text;
  int weakness;  // In the Common Weakness Enumeration; 0 if no one entry fits.
};

constexpr std::array kRules = {
    Rule{Kind::kUseAfterFree, "Memory is read or written after it was freed.", 416},
    Rule{Kind::kDoubleFree, "Memory is freed twice.", 415},
    Rule{Kind::kUninitialized, "An object is used although its constructor never ran.", 908},
    Rule{Kind::kStaleHandle, "A dead handle is accepted, or names another object.", 672},
    Rule{Kind::kRefcount, "A reference count drifts on every repeat.", 911},
    Rule{Kind::kLeak, "An object outlives every reference to it.", 401},
    Rule{Kind::kWrongResult, "The binding disagrees with the model of ownership.", 0},
    Rule{Kind::kHang, "A call does not return.", 0},
    Rule{Kind::kAbort, "The process aborts.", 617},
    Rule{Kind::kCrash, "The process dies of a signal.", 0}};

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
  if (rule.weakness)
    json["properties"]["tags"].push_back(fmt::format("external/cwe/cwe-{}", rule.weakness));
  return json;
}

Json own_file(const Finding& finding) {
  Json location;
  Json& artifact = location["physicalLocation"]["artifactLocation"];
  artifact["uri"] = fmt::format("findings/{}/{}", percent_encoded(finding.id),
                                finding.script.empty() ? "finding.json" : "repro.py");
  artifact["uriBaseId"] = kResultsBase;
  return location;
}

// Null where only native frames are known.
Json location_of(const Finding& finding, const Site& site) {
  Json location;
  if (in_script(site, lines_of(finding.script)))
    location = own_file(finding);
  else if (!site.file.empty() && site.line > 0)
    location["physicalLocation"]["artifactLocation"]["uri"] =
        (site.file.starts_with('/') ? "file://" : "") + percent_encoded(site.file);
  else
    return location;
  Json& region = location["physicalLocation"]["region"];
  region["startLine"] = site.line;
  if (!site.source.empty()) region["snippet"]["text"] = harmless(site.source);
  return location;
}

Json stack_of(const char* role, const Site& site) {
  Json stack;
  stack["message"] = message(role);
  for (size_t index = 0; index < site.frames.size() && index < kMaxFrames; ++index)
    stack["frames"].emplace_back()["location"]["message"] = message(site.frames[index]);
  return stack;
}

Json result_for(const Results& results, const Finding& finding) {
  const Standing standing = results.standing(finding);
  const bool fixed = standing == Standing::kFixed;
  const bool seen_before = standing == Standing::kKnown || finding.status == Status::kStillFailing;
  Json result;
  result["ruleId"] = name_of(finding.failure.kind);
  result["kind"] = fixed ? "pass" : "fail";
  result["level"] = fixed ? "none" : standing == Standing::kAllowed ? "warning" : "error";
  result["baselineState"] = fixed ? "absent" : seen_before ? "unchanged" : "new";
  const std::string& detail = finding.failure.detail;
  result["message"] =
      message(one_line(finding.title + (detail.empty() ? "" : ": " + detail), 1000));
  result["partialFingerprints"]["dangleFinding/v1"] = finding.id;
  result["suppressions"] = Json::array();
  if (standing == Standing::kKnown) {
    Json& suppression = result["suppressions"].emplace_back();
    suppression["kind"] = "external";
    suppression["justification"] = harmless(finding.known);
  }
  Json& properties = result["properties"];
  properties["verdict"] = name_of(finding.verdict);
  properties["status"] = results.label(finding);
  properties["hits"] = finding.hits;
  properties["flaky"] = finding.flaky();

  // The main location is the last thing that happened: the use, if there was one.
  Json main = own_file(finding), flow, stacks;
  for (const SiteRole& role : kRoles) {
    const auto& site = finding.failure.sites.*role.site;
    if (!site) continue;
    if (!site->frames.empty()) stacks.push_back(stack_of(role.name, *site));
    Json location = location_of(finding, *site);
    if (location.is_null()) continue;
    main = location;
    location["message"] = message(role.name);
    flow.emplace_back()["location"] = std::move(location);
  }
  result["locations"].push_back(std::move(main));
  if (!flow.empty())
    result["codeFlows"].emplace_back()["threadFlows"].emplace_back()["locations"] = std::move(flow);
  if (!stacks.empty()) result["stacks"] = std::move(stacks);
  return result;
}

}  // namespace

std::string to_sarif(const Results& results) {
  Json log;
  log["$schema"] = kSchema;
  log["version"] = "2.1.0";
  Json& run = log["runs"].emplace_back();
  Json& driver = run["tool"]["driver"];
  driver["name"] = "dangle";
  driver["version"] = DANGLE_VERSION;
  for (const Rule& rule : kRules) driver["rules"].push_back(rule_for(rule));
  run["originalUriBaseIds"][kResultsBase]["uri"] =
      "file://" + percent_encoded((fs::canonical(results.folder) / "").string());
  Json& list = run["results"] = Json::array();
  for (const Finding& finding : results.findings) list.push_back(result_for(results, finding));
  return log.dump() + '\n';
}

}  // namespace dangle
