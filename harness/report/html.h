// What the templates of the HTML page show. A section's data is null if it has nothing to show.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "report/results.h"

namespace dangle::html {

using Json = nlohmann::json;

Json findings(const Results& results);
Json charts(const Summary& summary);
Json grid(const Summary& summary);

// Fills in the Mustache template page/NAME.mustache, which can include the other files there.
// Every value is escaped. An empty string counts as false.
std::string render(const std::string& name, const Json& data);

}  // namespace dangle::html
