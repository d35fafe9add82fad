// Tells which causes are so alike that one finding can list them all. Each keeps an id of its own,
// so that accepting a finding hides no member that was not listed in it.
#pragma once

#include <map>

#include "findings/cause.h"
#include "program/catalogue.h"

namespace dangle {

class Groups {
 public:
  explicit Groups(const Catalogue& catalogue);

  uint64_t of(const Cause& cause) const;  // 0 if it stands alone.

  std::string pattern_of(std::string_view type) const;
  std::string pattern_of_entry(std::string_view entry) const;

  // Classes that have nearly the same members are taken to come from one template. Each is mapped
  // to the first of its kind, by its last name.

 private:
  std::map<std::string, std::string, std::less<>> patterns_;
};

}  // namespace dangle
