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

int accept(const Arguments& arguments) {
  std::vector<Finding> findings = load_results(arguments.folder).findings;
  for (const std::string& id : arguments.ids)
    if (std::ranges::count(findings, id, &Finding::id) == 0)
      throw Error(fmt::format("{} has no finding {}; dangle report lists the ids", arguments.folder,
                              one_line(id)));
  std::erase_if(findings, [&](const Finding& finding) {
    if (arguments.ids.empty()) return finding.status == Status::kFixed;
    return std::ranges::count(arguments.ids, finding.id) == 0;
  });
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
