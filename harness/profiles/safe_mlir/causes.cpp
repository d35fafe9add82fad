// safe_mlir has MLIR's names, but none of its code.
#include "profiles/causes.h"

#include <algorithm>

namespace dangle {

void fold_safe_mlir(const Failure& failure, Diagnosis& diagnosis) {
  if (std::ranges::none_of(failure.facts.calls,
                           [](auto& each) { return each.second.entry.starts_with("safe_mlir."); }))
    return;
  // All handles to an object share one node, which is older than most of them. So an operand that
  // leads to freed memory through older memory is itself the handle that dangles.
  if (const SeenCall* failing = failure.facts.failing_call()) {
    Failure nearer = failure;
    std::vector<ObjectId> operands = failing->operands;
    // A list reads nothing until it is used, so it can be taken from a handle that already dangles.
    for (size_t at = 0; at < operands.size() && at < failure.facts.objects.size(); ++at)
      if (const SeenObject* it = failure.facts.object(operands[at]);
          it && failure.facts.freed && it->given_in > failure.facts.freed->tick &&
          !it->sources.empty())
        operands.push_back(it->sources[0]);
    for (auto& [id, object] : nearer.facts.objects)
      if (object.reach == SeenObject::Reach::kIndirect && std::ranges::count(operands, id))
        object.reach = SeenObject::Reach::kDirect;
    fold_mlir(nearer, diagnosis);
  }
  diagnosis.origin = Origin::kOwn;
}

}  // namespace dangle
