// dangle merge: unites the result folders of several runs.
#include "report/merge.h"

#include <fmt/core.h>

#include <memory>

#include "cli/command.h"
#include "support/terminal.h"

namespace dangle {
namespace {

struct Arguments {
  std::vector<std::string> folders;
  std::string out;
};

int merge(const Arguments& arguments) {
  const Merged merged =
      merge_results({arguments.folders.begin(), arguments.folders.end()}, arguments.out);
  for (const std::string& doubt : merged.doubts) fmt::print(stderr, "dangle: {}\n", doubt);
  fmt::print("{}: folders merged {}, findings {}, corpus files added {}\n", one_line(arguments.out),
             merged.folders, merged.findings, merged.corpus_files_added);
  return 0;
}

const Registration registration([] {
  const auto arguments = std::make_shared<Arguments>();
  return Command{
      .name = "merge",
      .help = "Unite the findings, corpora and figures of several runs",
      .examples =
          "  dangle merge machine-1 machine-2 --out all\n"
          "  dangle merge all machine-3 --out all",
      .options =
          {{"folders", "DIR", "The --out folders of the runs", &arguments->folders, {}, true},
           {"--out", "DIR", "A new folder, or one of the inputs", &arguments->out, {}, true}},
      .run = [arguments] { return merge(*arguments); }};
});

}  // namespace
}  // namespace dangle
