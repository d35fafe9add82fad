// safe_mlir has MLIR's names, but none of its code.
#include "profiles/causes.h"

namespace dangle {

void fold_safe_mlir(const Failure& failure, Diagnosis& diagnosis) {
  for (const auto& [began, call] : failure.facts.calls)
    if (call.entry.starts_with("safe_mlir.")) diagnosis.origin = Origin::kOwn;
}

}  // namespace dangle
