#include "search/corpus.h"

#include <fmt/core.h>

#include <bitset>
#include <set>

#include "program/teardown.h"
#include "program/text.h"
#include "search/coverage.h"
#include "worker/worker.h"

namespace dangle {

void publish_inputs(const fs::path& new_inputs, const fs::path& corpus, bool finished) {
  for (const fs::directory_entry& entry : fs::directory_iterator(new_inputs)) {
    const fs::path published = corpus / entry.path().filename();
    std::error_code problem;
    if (fs::hard_link_count(entry.path(), problem) != 1 || fs::exists(published)) continue;
    // Inputs are named by their content and written in one call, so any with an end is whole.
    const std::string text = read_file(entry.path());
    if (finished ? text.empty() : !text.ends_with('\n')) continue;
    fs::create_hard_link(entry.path(), published, problem);
    if (problem) write_file(published, text);
  }
}

Pruned prune_corpus(const Binding& binding, const fs::path& corpus) {
  std::vector<std::pair<uintmax_t, fs::path>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(corpus))
    if (entry.is_regular_file()) files.emplace_back(entry.file_size(), entry.path());
  std::ranges::sort(files);

  Worker worker(binding, Memory::kGuard);
  std::bitset<sizeof(Coverage)> seen;
  std::set<std::string> programs;
  Pruned pruned;
  for (const auto& [size, file] : files) {
    const Program program = salvage_program(binding.catalogue, read_file(file));
    // A second run finds caches filled, which would pass for new coverage.
    if (!programs.insert(print_program(binding.catalogue, program)).second) {
      fs::remove(file);
      ++pruned.removed;
      continue;
    }
    worker.channel().coverage = {};
    const RunOptions options{.counted = static_cast<uint32_t>(program.size())};
    bool keep = worker.run(with_teardown(binding.catalogue, program), options).failure.has_value();
    if (!keep)
      take_counters(worker.channel().coverage, [&](size_t counter) {
        keep = keep || !seen[counter];
        seen.set(counter);
      });
    if (!keep) fs::remove(file);
    ++(keep ? pruned.kept : pruned.removed);
  }
  return pruned;
}

}  // namespace dangle
