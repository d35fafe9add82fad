// dangle prune: shrinks the corpus of a result folder without losing coverage.
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/target_options.h"
#include "findings/summary.h"
#include "search/corpus.h"
#include "search/work_folder.h"
#include "support/error.h"

namespace dangle {
namespace {

// Generous, since a step whose action is not found again would count for nothing.
constexpr double kExploreSeconds = 90;

// Only the name of a discovered action has a slash.
bool has_discovered_steps(const fs::path& corpus) {
  return std::ranges::any_of(fs::directory_iterator(corpus), [](const fs::directory_entry& file) {
    return file.is_regular_file() && read_file(file.path()).find('/') != std::string::npos;
  });
}

int prune(const fs::path& out, TargetOptions target) {
  const std::optional<Summary> summary = load_summary(out);
  if (!summary || !fs::is_directory(out / "corpus"))
    throw Error(
        fmt::format("{} has no corpus; give the --out folder of dangle fuzz", out.string()));
  // Measured on any other binding, the corpus would lose what only this one can run.
  if (target.python.empty()) target.python = summary->python;
  target.package = summary->package;
  const WorkFolder lock(out);
  const Pruned pruned =
      prune_corpus(target.probe(has_discovered_steps(out / "corpus") ? kExploreSeconds : 0, out),
                   out / "corpus");
  fmt::print("Kept {} programs and removed {}.\n", pruned.kept, pruned.removed);
  return 0;
}

const Registration registration([] {
  const auto target = std::make_shared<TargetOptions>();
  const auto out = std::make_shared<std::string>();
  Command command{
      "prune",
      "Remove the programs of a corpus that add no coverage",
      "  dangle prune results",
      {{"folder", "DIR", "The --out folder of a run", out.get(), {}, true},
       {"--python", "EXE", "The build's interpreter (default: the run's)", &target->python},
       {"--actions", "FILE", "The run's own actions; may be repeated", &target->action_files}},
      [=] { return prune(*out, *target); }};
  target->add_sandbox_options(command.options);
  return command;
});

}  // namespace
}  // namespace dangle
