#include "support/usage.h"

#include <unistd.h>

#include <chrono>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace dangle {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Usage usage_of(pid_t process) {
  std::ifstream file("/proc/" + std::to_string(process) + "/stat");
  std::string line;
  std::getline(file, line);
  // The name, which is field 2 of proc(5), may hold anything.
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() < 22) return {};
  const auto field = [&](size_t number) { return std::stoull(fields[number - 3]); };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  return {(field(14) + field(15)) / ticks, (field(16) + field(17)) / ticks,
          field(24) * sysconf(_SC_PAGESIZE), fields[0] == "R" || fields[0] == "D"};
}

}  // namespace dangle
