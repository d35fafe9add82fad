// dangle accept: adds a run's findings to the known-bug file.
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "findings/known.h"
#include "report/results.h"
#include "support/error.h"

namespace dangle {
namespace {

struct Arguments {
  std::string folder, known, reason;
  std::vector<std::string> ids;
};

// An earlier release's id serves too, unless that release gave it to several bugs.
const Finding& finding_called(const Results& results, const std::string& id) {
  const auto exact = std::ranges::find(results.findings, id, &Finding::id);
  if (exact != results.findings.end()) return *exact;
  const auto fits = [&](const Finding& finding) {
    return std::ranges::count(finding.aliases, id) > 0;
  };
  const auto count = std::ranges::count_if(results.findings, fits);
  if (count == 1) return *std::ranges::find_if(results.findings, fits);
  throw Error(fmt::format("{} has {} {}; dangle report lists the ids", results.folder.string(),
                          count == 0 ? "no finding" : "several findings that were once",
                          one_line(id)));
}

int accept(const Arguments& arguments) {
  const Results results = load_results(arguments.folder);
  for (const Damage& each : results.damage)
    fmt::print(stderr, "dangle: {}; it is left out\n", each.reason);
  std::vector<Finding> findings;
  findings.reserve(results.findings.size());
  for (const std::string& id : arguments.ids) findings.push_back(finding_called(results, id));
  if (arguments.ids.empty())
    std::ranges::copy_if(results.findings, std::back_inserter(findings),
                         [](const Finding& finding) { return finding.status != Status::kFixed; });
  const size_t added = accept_findings(arguments.known, findings, arguments.reason);
  fmt::print("{}: {} added, {} already listed\n", one_line(arguments.known), added,
             findings.size() - added);
  return 0;
}

const Registration registration([] {
  const auto arguments = std::make_shared<Arguments>();
  return Command{
      .name = "accept",
      .help = "Add a run's findings to the known-bug file, so that they no longer fail a run",
      .examples =
          "  dangle accept results --known known-bugs.toml --reason \"present before the gate\"",
      .options = {{"folder", "DIR", "The --out folder of a run", &arguments->folder, {}, true},
                  {"--known",
                   "FILE",
                   "The file to add to; created if absent",
                   &arguments->known,
                   {},
                   true},
                  {"--reason", "TEXT", "Why they are accepted (default: the title)",
                   &arguments->reason},
                  {"--id", "ID", "Accept only this finding; may be repeated", &arguments->ids}},
      .run = [arguments] { return accept(*arguments); }};
});

}  // namespace
}  // namespace dangle
