#include "support/shortage.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <optional>

#include "support/files.h"

namespace dangle {
namespace {

std::optional<rlim_t> limit_on(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

std::string memory_remedy() {
  for (const auto& [resource, flag] : {std::pair{RLIMIT_AS, 'v'}, std::pair{RLIMIT_DATA, 'd'}})
    if (const auto limit = limit_on(resource))
      return fmt::format("raise the limit of {} MiB (ulimit -{})", *limit >> 20, flag);
  return "free some, or run fewer jobs";
}

}  // namespace

std::string message_of(const std::exception& error) {
  const std::string message = error.what();
  // By its words, because most shortages strike a child, whose complaint the message quotes.
  const auto tells_of = [&](std::initializer_list<const char*> signs) {
    return std::ranges::any_of(
        signs, [&](const char* sign) { return message.find(sign) != std::string::npos; });
  };
  std::string shortage = ScratchFolder::shortage();
  if (tells_of({"bad_alloc", "Cannot allocate memory", "MemoryError", "failed to map segment",
                "cannot map zero-fill pages", "memory allocation failed", "out of memory"})) {
    shortage = "Memory ran out: " + memory_remedy();
  } else if (tells_of({"Too many open files", "Error 24"})) {
    shortage = fmt::format("File descriptors ran out: raise the limit of {} (ulimit -n)",
                           limit_on(RLIMIT_NOFILE).value_or(0));
  } else if (tells_of({"Resource temporarily unavailable"})) {
    shortage = "Processes, or memory for a thread, ran out: see ulimit -u and ulimit -v";
  } else if (shortage.empty() && tells_of({"No space left on device", "Disk quota exceeded"})) {
    shortage = "Disk space ran out: free some, or write elsewhere";
  }
  return shortage.empty() ? message : fmt::format("{}\n{}.", message, shortage);
}

}  // namespace dangle
