// What finding.json and summary.json share: a version, limits, and errors that name the field.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "findings/damage.h"
#include "support/error.h"
#include "support/files.h"
#include "support/terminal.h"

namespace dangle::stored {

using Json = nlohmann::ordered_json;

inline constexpr int kFormat = 1;
inline constexpr int kMaxDepth = 32;

// The library copies values by recursion, so depth is checked before it sees them.
inline void check_depth(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '\\') ++at;
    if (next == '"') quoted = !quoted;
    if (quoted) continue;
    if (next == ']' || next == '}') --depth;
    if ((next == '[' || next == '{') && ++depth > kMaxDepth)
      throw Error(fmt::format("it is nested deeper than the limit of {}", kMaxDepth));
  }
}

// The field, or nothing if it is absent or null.
inline const Json* field(const Json& object, const char* key) {
  if (!object.is_object()) throw Error(fmt::format("expected an object that holds \"{}\"", key));
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

// Leaves `into` as it is if the field is absent.
template <typename T>
void get(const Json& object, const char* key, T& into) {
  const Json* value = field(object, key);
  if (!value) return;
  if constexpr (std::is_arithmetic_v<T>) {
    if (!value->is_number() || value->get<double>() < 0 ||
        value->get<double>() >= static_cast<double>(std::numeric_limits<T>::max()))
      throw Error(fmt::format("\"{}\" must be a number, neither negative nor huge", key));
  }
  try {
    value->get_to(into);
  } catch (const Json::type_error&) {
    throw Error(fmt::format("\"{}\" has the wrong type ({})", key, value->type_name()));
  }
}

// Gives the file's content to `convert`, and puts the path before any error.
template <typename Convert>
auto load(const fs::path& file, Convert convert) {
  const std::string text = read_file(file);
  const auto complaint = [&](std::string_view reason) {
    return one_line(fmt::format("cannot read {}: {}", file.string(), reason), 1000);
  };
  int format = 0;
  try {
    check_depth(text);
    const Json json = Json::parse(text);
    get(json, "format", format);
    if (format > 0 && format <= kFormat) return convert(json);
  } catch (const Json::parse_error& problem) {
    throw DamagedFile(complaint(problem.byte > text.size()
                                    ? fmt::format("it is cut short after {} bytes", text.size())
                                    : fmt::format("it is not JSON from byte {}", problem.byte)));
  } catch (const Json::exception& problem) {
    throw DamagedFile(complaint(problem.what()));
  } catch (const Error& problem) {
    throw DamagedFile(complaint(problem.what()));
  }
  if (format == 0) throw Error(complaint("it has no \"format\", so dangle did not write it"));
  throw Error(complaint(fmt::format(
      "it has format {}, and this dangle reads up to {}; upgrade dangle", format, kFormat)));
}

// Spells out invalid UTF-8 in every string, so that dump() cannot throw.
inline void make_valid(Json& json) {
  if (json.is_string()) json = valid_utf8(json.get_ref<const std::string&>());
  if (json.is_structured())
    for (Json& part : json) make_valid(part);
}

}  // namespace dangle::stored
