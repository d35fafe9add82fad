// Renders the page's templates with the Mustache library.
#include <fmt/core.h>

#include <kainjow/mustache.hpp>

#include "report/html.h"
#include "report/markup.h"
#include "support/error.h"
#include "support/home.h"

namespace dangle::html {
namespace {

namespace mustache = kainjow::mustache;

// Filled in place, because the library copies a value whole when it is put into another.
void convert(const Json& json, mustache::data& into) {
  if (json.is_object()) {
    for (const auto& [key, value] : json.items()) convert(value, into[key]);
  } else if (json.is_array()) {
    into = mustache::data(mustache::list(json.size()));
    auto& items = const_cast<mustache::list&>(into.list_value());
    for (size_t index = 0; index < items.size(); ++index) convert(json[index], items[index]);
  } else if (json.is_number()) {
    into = mustache::data(json.dump());
  } else if (json.is_string() && !json.get_ref<const std::string&>().empty()) {
    into = mustache::data(json.get_ref<const std::string&>());
  } else {
    into = mustache::data(json == true);
  }
}

}  // namespace

std::string render(const std::string& name, const Json& data) {
  const fs::path folder = package_folder() / "page";
  mustache::data context;
  convert(data, context);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    context.set(entry.path().filename(),
                mustache::partial([file = entry.path()] { return read_file(file); }));
  mustache::mustache page(read_file(folder / (name + ".mustache")));
  page.set_custom_escape([](const std::string& text) { return escape_markup(text); });
  std::string text = page.render(context);
  if (!page.is_valid())
    throw Error(fmt::format("a template in {} is damaged ({}); install dangle again",
                            folder.string(), page.error_message()));
  return text;
}

}  // namespace dangle::html
