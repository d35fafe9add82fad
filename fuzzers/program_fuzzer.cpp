// The parser of programs, and all that takes what it accepts.
#include <cstdio>
#include <cstdlib>

#include "ownership/advisor.h"
#include "program/mutate.h"
#include "program/script.h"
#include "program/testing.h"
#include "program/text.h"
#include "support/error.h"

namespace {

[[gnu::noinline]] void require(bool holds, const char* signature) {
  if (holds) return;
  std::fprintf(stderr, "ASSERTION FAILED: %s\n", signature);
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dangle;
  static const Catalogue catalogue = small_catalogue();
  static ModelAdvisor advisor(catalogue, true, [](uint64_t) { return false; });
  static Mutator mutator(catalogue, advisor);

  const Program salvaged = salvage_program(catalogue, as_text(data, size));
  require(is_well_typed(catalogue, salvaged), "a salvaged program is ill typed");
  require(parse_program(catalogue, print_program(catalogue, salvaged)) == salvaged,
          "a program does not survive print and parse");
  require(print_script(catalogue, salvaged).ends_with('\n'), "a script lacks its last line end");
  Random random(size);
  require(is_well_typed(catalogue, mutator.mutate(salvaged, random)), "a mutation is ill typed");
  try {
    require(parse_program(catalogue, as_text(data, size)) == salvaged,
            "salvage changes a valid program");
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no message");
  }
  return 0;
}
