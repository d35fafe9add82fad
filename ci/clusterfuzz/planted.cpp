// Faults for check_bundle.py to plant, each with a cause of its own.
#include <limits>

namespace {

[[gnu::noinline]] int* freed_number() {
  int* volatile number = new int(1);
  delete number;
  return number;  // NOLINT(clang-analyzer-cplusplus.NewDelete)
}

}  // namespace

extern "C" {

int read_freed() { return *freed_number(); }

void write_freed() { *freed_number() = 2; }

int overflow_sum() {
  const volatile int largest = std::numeric_limits<int>::max();
  return largest + 1;
}

int overflow_product() {
  const volatile int largest = std::numeric_limits<int>::max();
  return largest * 2;
}
}
