// Programs over all of safe_mlir's API.
#include "embedded/program_target.h"

std::vector<std::string> dangle::target_focus() { return {}; }
