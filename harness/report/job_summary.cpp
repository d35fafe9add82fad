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

std::string summary_row_for(const Results& results, const Finding& finding) {
  const Standing standing = results.standing(finding);
  std::string status(results.label(finding));
  if (standing == Standing::kFailing) status = "**" + status + "**";
  if (standing == Standing::kKnown) status += ": " + markdown::text(one_line(finding.known, 80));
  if (!finding.status_reason.empty()) {
    const bool is_labelled = results.label(finding) == name_of(finding.status);
    const std::string note = is_labelled ? finding.status_reason : status_note(finding);
    status += (is_labelled ? ": " : "; ") + markdown::text(one_line(note, 200));
  }
  if (finding.flaky()) status += " (flaky)";
  return fmt::format(
      "| {} | {} | {} | {} | {} | {} | {} | {} |\n", status, name_of(finding.verdict),
      name_of(finding.failure.kind), name_of(finding.bug_class), name_of(finding.origin),
      markdown::text(title_of(finding)), with_commas(finding.hits), markdown::code(finding.id));
}

}  // namespace

std::string to_job_summary(const Results& results) {
  const std::string package = results.package();
  std::string page =
      fmt::format("## dangle{}\n\n**{}.**", package.empty() ? "" : " on " + markdown::code(package),
                  results.headline());
  if (const std::string effort = results.effort(); !effort.empty()) page += " " + effort + ".";
  page += '\n';
  for (const std::string& remark : results.remarks()) page += "\n" + markdown::text(remark) + '\n';
  const std::vector<const Finding*> listed = results.listed();
  if (listed.empty()) return page;

  page +=
      "\n| status | verdict | kind | class | origin | title | hits | id |\n"
      "|---|---|---|---|---|---|--:|---|\n";
  const size_t rows = std::min(listed.size(), kMaxRows);
  for (size_t index = 0; index < rows; ++index) page += summary_row_for(results, *listed[index]);
  if (rows < listed.size())
    page += fmt::format("\n{} more are in the HTML report.\n", with_commas(listed.size() - rows));

  size_t scripts = 0;
  for (const Finding* finding : listed) {
    if (results.standing(*finding) != Standing::kFailing || scripts++ == kMaxScripts) break;
    page += fmt::format(
        "\n### {}\n\n{}", markdown::text(title_of(*finding)),
        markdown::block("text", describe(*finding, finding->script.size() <= kMaxScriptBytes)));
  }
  return page;
}

}  // namespace dangle
