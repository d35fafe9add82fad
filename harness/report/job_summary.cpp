// The findings as Markdown, short enough for the summary of a CI job.
#include <fmt/core.h>

#include "findings/markdown.h"
#include "report/formats.h"

namespace dangle {
namespace {

// Together these keep the page under the 1 MiB that GitHub shows.
constexpr size_t kMaxRows = 100;
constexpr size_t kMaxScripts = 10;
constexpr size_t kMaxScriptBytes = 8 << 10;

std::string row_for(const Results& results, const Finding& finding) {
  const Standing standing = results.standing(finding);
  std::string status(results.label(finding));
  if (standing == Standing::kFailing) status = "**" + status + "**";
  if (standing == Standing::kKnown) status += ": " + markdown::text(one_line(finding.known, 80));
  if (finding.flaky()) status += " (flaky)";
  return fmt::format("| {} | {} | {} | {} | {} | {} |\n", status, name_of(finding.verdict),
                     name_of(finding.failure.kind), markdown::text(finding.title),
                     with_commas(finding.hits), markdown::code(finding.id));
}

}  // namespace

std::string to_job_summary(const Results& results) {
  const std::string package = results.package();
  std::string page =
      fmt::format("## dangle{}\n\n**{}.**", package.empty() ? "" : " on " + markdown::code(package),
                  results.headline());
  if (const std::string effort = results.effort(); !effort.empty()) page += " " + effort + ".";
  page += '\n';
  if (results.findings.empty()) return page;

  page += "\n| status | verdict | kind | title | hits | id |\n|---|---|---|---|--:|---|\n";
  const size_t rows = std::min(results.findings.size(), kMaxRows);
  for (size_t index = 0; index < rows; ++index) page += row_for(results, results.findings[index]);
  if (rows < results.findings.size())
    page += fmt::format("\n{} more are in the HTML report.\n",
                        with_commas(results.findings.size() - rows));

  size_t scripts = 0;
  for (const Finding& finding : results.findings) {
    if (results.standing(finding) != Standing::kFailing || scripts++ == kMaxScripts) break;
    page += fmt::format(
        "\n### {}\n\n{}", markdown::text(finding.title),
        markdown::block("text", describe(finding, finding.script.size() <= kMaxScriptBytes)));
  }
  return page;
}

}  // namespace dangle
