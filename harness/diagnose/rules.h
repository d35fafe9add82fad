// What the rules that derive a cause have in common.
#pragma once

#include <vector>

#include "diagnose/diagnosis.h"

namespace dangle {

// Each rule of a subclass says whether it explains the failure, and if so fills in the diagnosis.
class Rules {
 protected:
  Rules(const Failure& failure, Diagnosis& result) : failure_(failure), result_(result) {}

  bool conclude(Hazard hazard, BugClass bug_class, const SeenObject* handle) {
    cause_.hazard = hazard;
    result_.bug_class = bug_class;
    result_.handle = handle;
    if (handle) cause_.handle = handle->type;
    return true;
  }

  std::vector<const SeenObject*> operands_of(const SeenCall* call) const {
    std::vector<const SeenObject*> operands;
    for (const ObjectId id : call ? call->operands : std::vector<ObjectId>())
      if (const SeenObject* object = facts_.object(id)) operands.push_back(object);
    return operands;
  }

  std::vector<const SeenObject*> failing_operands() const {
    return dying_ ? std::vector{dying_} : operands_of(failing_);
  }

  const Failure& failure_;
  const Facts& facts_ = failure_.facts;
  const SeenCall* const failing_ = facts_.failing_call();
  const SeenObject* const dying_ = failure_.is_check ? nullptr : facts_.object(facts_.dying);
  Diagnosis& result_;
  Cause& cause_ = result_.cause;
};

}  // namespace dangle
