// Tells from its files whether a binding is built with ASan.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace dangle {

// The runtime to preload for the libraries under `folders`, or nothing if none needs one. Throws
// Error if one does and it cannot be found. DANGLE_ASAN_RUNTIME overrides the search.
std::string asan_runtime_for(const std::vector<fs::path>& folders);

// The llvm-symbolizer that suits `runtime`, or nothing.
std::string symbolizer_for(const std::string& runtime);

}  // namespace dangle
