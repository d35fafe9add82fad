#include "findings/fail_on.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "support/error.h"

namespace dangle {

std::vector<std::string> parse_labels(std::string_view option, std::string_view list,
                                      const std::vector<std::string_view>& allowed) {
  std::string spaced(list);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  std::vector<std::string> labels;
  for (std::string label; words >> label;) {
    if (std::ranges::count(allowed, label) == 0)
      throw Error(fmt::format("{} does not know \"{}\"; choose from {}", option,
                              one_line(label, 80), fmt::join(allowed, ", ")));
    if (std::ranges::count(labels, label) == 0) labels.push_back(label);
  }
  return labels;
}

std::vector<std::string> parse_fail_on(std::string_view list) {
  std::vector<std::string_view> allowed(kClassNames.begin(), kClassNames.end());
  allowed.insert(allowed.end(), kOriginNames.begin(), kOriginNames.end());
  return parse_labels("--fail-on", list, allowed);
}

bool fails_on(const std::vector<std::string>& labels, const Finding& finding) {
  return labels.empty() || std::ranges::any_of(labels, [&](const std::string& label) {
           return label == name_of(finding.bug_class) || label == name_of(finding.origin);
         });
}

}  // namespace dangle
