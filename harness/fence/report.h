// Writes PID.report into the folder that DANGLE_REPORTS names; worker/reports.cpp reads it.
#pragma once

#include <cstdint>
#include <span>

#include "fence/python_lines.h"

namespace fence {

// One line a field. Only the first thread to start a report writes; any other waits for the end.
class Report {
 public:
  Report();
  ~Report();  // The file appears whole.
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  void text(const char* key, const char* value);
  void number(const char* key, long value);
  void site(const char* role, const Place& place, std::span<const uintptr_t> frames = {});

 private:
  int file_;
};

struct Module {
  const char* path = nullptr;  // Empty for the program itself; null if there is no such module.
  uintptr_t base = 0;
  uintptr_t segment = 0, segment_size = 0;  // The part that holds the address.
};
Module module_at(uintptr_t address);
const Module& python_module();
inline bool is_in_python(uintptr_t code) {
  return code - python_module().segment < python_module().segment_size;
}
// How the page of `address` may be accessed, if the loader has made it read-only; otherwise 0.
int closed_access_at(uintptr_t address);

// Says, once for each reason, that the checks are weaker than they should be.
void degraded(const char* reason);

}  // namespace fence
