// The findings as JUnit XML: one test case each.
#include <fmt/core.h>

#include "report/formats.h"
#include "report/markup.h"

namespace dangle {
namespace {

std::string outcome_of(const Results& results, const Finding& finding) {
  switch (results.standing(finding)) {
    case Standing::kFailing:
      return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)",
                         name_of(finding.failure.kind), escape_markup(one_line(title_of(finding))),
                         escape_markup(describe(finding)));
    case Standing::kExempt:
      return R"(<skipped message="outside --fail-on"/>)";
    case Standing::kInBaseline:
      return R"(<skipped message="it fails on the baseline too"/>)";
    case Standing::kAllowed:
      return R"(<skipped message="misuse, which the upstream contract allows"/>)";
    case Standing::kKnown:
      return fmt::format(R"(<skipped message="known: {}"/>)",
                         escape_markup(one_line(finding.known)));
    case Standing::kFixed:
      break;
  }
  return "<system-out>fixed: it no longer reproduces</system-out>";
}

}  // namespace

std::string to_junit(const Results& results) {
  std::string cases;
  for (const Finding& finding : results.findings)
    cases += fmt::format(
        "    <testcase classname=\"dangle.{}.{}\" name=\"{}\">\n      {}\n    </testcase>\n",
        name_of(finding.verdict), name_of(finding.failure.kind), escape_markup(finding.id),
        outcome_of(results, finding));
  const std::vector<std::string> doubts = results.doubts();
  for (size_t index = 0; index < doubts.size(); ++index)
    cases += fmt::format(
        "    <testcase classname=\"dangle\" name=\"incomplete {}\">\n"
        "      <error message=\"{}\"/>\n    </testcase>\n",
        index + 1, escape_markup(doubts[index]));
  // CI servers take a suite without cases for a run that broke.
  if (cases.empty()) cases = "    <testcase classname=\"dangle\" name=\"no findings\"/>\n";

  const size_t failures = results.count(Standing::kFailing);
  const std::string totals = fmt::format(
      R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
      std::max<size_t>(results.findings.size() + doubts.size(), 1), failures, doubts.size(),
      results.findings.size() - failures - results.count(Standing::kFixed),
      results.summary ? results.summary->seconds : 0.0);
  const std::string package = one_line(results.package());
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"dangle\" {0}>\n"
      "  <testsuite name=\"{1}\" {0}>\n{2}  </testsuite>\n</testsuites>\n",
      totals, package.empty() ? "dangle" : escape_markup(package), cases);
}

}  // namespace dangle
