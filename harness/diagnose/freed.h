// Says how a handle and the freed memory that it touched came apart.
#pragma once

#include "diagnose/diagnosis.h"

namespace dangle {

// False if the failure touched no freed memory, or no rule explains that.
bool explain_freed(const Failure& failure, Diagnosis& result);

}  // namespace dangle
