// The forms that a report takes.
#pragma once

#include <string>

#include "report/results.h"
#include "support/terminal.h"

namespace dangle {

// Titles are cut to fit `columns`, unless that is 0.
std::string to_table(const Results& results, const Palette& paint = {}, size_t columns = 0);

std::string to_html(const Results& results);
std::string to_sarif(const Results& results);
std::string to_junit(const Results& results);
std::string to_job_summary(const Results& results);

}  // namespace dangle
