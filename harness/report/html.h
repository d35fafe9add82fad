// The sections of the HTML page. Each is empty if there is nothing to show.
#pragma once

#include <string>

#include "report/results.h"

namespace dangle::html {

std::string findings(const Results& results);
std::string charts(const Summary& summary);
std::string grid(const Summary& summary);

}  // namespace dangle::html
