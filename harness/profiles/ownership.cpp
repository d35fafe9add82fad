// Chooses the model of ownership for a catalogue.
#include <algorithm>

#include "ownership/observed.h"
#include "profiles/mlir/model.h"

namespace dangle {

std::unique_ptr<Ownership> make_ownership(const Catalogue& catalogue) {
  if (std::ranges::count(catalogue.profiles, "mlir")) return std::make_unique<Model>(catalogue);
  return std::make_unique<ObservedOwnership>(catalogue);
}

}  // namespace dangle
