// The arguments of one call, however its entry point takes them.
#pragma once

#include <optional>

#include "tap/entries.h"

namespace tap {

class Arguments {
 public:
  Arguments(const Entry& entry, const std::array<void*, 5>& raw);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  Object first() const { return first_ ? first_ : positional_.empty() ? nullptr : positional_[0]; }
  std::optional<ssize_t> number() const { return number_; }  // One that is no object, if any.

  // Calls visit(name, value) for each; the name is null for one that is given by position.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    if (first_) visit(nullptr, first_);
    for (const Object value : positional_) visit(nullptr, value);
    for (size_t i = 0; i < names_.size(); ++i)
      visit(names_[i], positional_.data()[positional_.size() + i]);
    Object name = nullptr, value = nullptr;
    for (ssize_t at = 0; keywords_ && api.next_item(keywords_, &at, &name, &value);)
      visit(name, value);
  }

 private:
  void take_array(const void* array, const void* length, const void* names);

  Object first_ = nullptr, keywords_ = nullptr;
  std::array<Object, 2> plain_{};
  std::span<const Object> positional_, names_;
  std::optional<ssize_t> number_;
};

}  // namespace tap
