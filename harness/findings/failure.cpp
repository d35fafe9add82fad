#include "findings/failure.h"

namespace dangle {
namespace {

constexpr std::array kKindNames = {"use-after-free", "double-free", "uninitialized", "stale-handle",
                                   "refcount",       "leak",        "wrong-result",  "hang",
                                   "abort",          "crash"};
static_assert(kKindNames.size() == static_cast<size_t>(Kind::kCrash) + 1);

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::optional<Kind> kind_named(std::string_view name) {
  for (size_t index = 0; index < kKindNames.size(); ++index)
    if (name == kKindNames[index]) return static_cast<Kind>(index);
  return std::nullopt;
}

}  // namespace dangle
