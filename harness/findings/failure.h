// What a detector saw in one run.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/facts.h"

namespace dangle {

enum class Kind {
  kUseAfterFree,
  kDoubleFree,
  kUninitialized,
  kStaleHandle,
  kRefcount,
  kLeak,
  kWrongResult,
  kHang,
  kAbort,
  kCrash,
};

std::string_view name_of(Kind kind);  // "use-after-free" and so on.
std::optional<Kind> kind_named(std::string_view name);

struct Site {
  std::string file;  // The Python line; empty and 0 where only native frames are known.
  int line = 0;
  std::string source;
  std::vector<std::string> frames;  // Native, innermost first.
  std::string test;                 // The test that was running, under a test runner.
  int step = -1;                    // The step that was running, in a worker.
};

// Opens a first frame that is no function, but says that the line was already over, as in
// "[just after: the function returned]".
inline constexpr std::string_view kMomentMark = "[just after: ";

struct Sites {
  std::optional<Site> allocated, freed, used;
};

struct SiteRole {
  const char* name;
  std::optional<Site> Sites::* site;
};
inline constexpr std::array kRoles = {SiteRole{"allocated", &Sites::allocated},
                                      SiteRole{"freed", &Sites::freed},
                                      SiteRole{"used", &Sites::used}};

struct Failure {
  Kind kind = Kind::kCrash;
  std::string detail;  // One line, such as "read of 8 bytes in a freed block of 104".
  Sites sites;
  std::string log;  // The end of what the process wrote to standard error.
  Facts facts;
  bool is_check = false;  // An assertion of the script failed, and no detector fired.

  bool overflows_stack() const { return detail.ends_with("stack overflow"); }
};

// The check in a generated script says what it stands for, as "DETAIL (CAUSE)". The cause may begin
// with this.
inline constexpr std::string_view kMisuseMark = "misuse: ";

}  // namespace dangle
