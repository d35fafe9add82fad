// What each profile adds to a diagnosis.
#pragma once

#include "diagnose/diagnosis.h"

namespace dangle {

void fold_generic(const Failure& failure, Diagnosis& diagnosis);
void fold_mlir(const Failure& failure, Diagnosis& diagnosis);
void fold_safe_mlir(const Failure& failure, Diagnosis& diagnosis);

}  // namespace dangle
