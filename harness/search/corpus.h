// The programs in OUT/corpus.
#pragma once

#include "support/files.h"
#include "worker/binding.h"

namespace dangle {

// libFuzzer does not write atomically, so it writes elsewhere. This links what it has finished
// writing into the corpus. Until it has `finished`, only programs can be told to be whole.
void publish_inputs(const fs::path& new_inputs, const fs::path& corpus, bool finished = false);

struct Pruned {
  size_t kept = 0, removed = 0;
};

// Removes the programs that add no coverage to shorter ones. One that fails is kept.
Pruned prune_corpus(const Binding& binding, const fs::path& corpus);

}  // namespace dangle
