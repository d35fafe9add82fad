#include "profiles/causes.h"

namespace dangle {

// Each knows its binding by the names in the facts, since a program may use several.
void apply_profiles(const Failure& failure, Diagnosis& diagnosis) {
  for (const auto fold : {fold_generic, fold_mlir, fold_safe_mlir}) fold(failure, diagnosis);
}

}  // namespace dangle
