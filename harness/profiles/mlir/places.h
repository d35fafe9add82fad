// Where in the IR each handle of a run points, as far as the calls that gave it tell.
#pragma once

#include <string_view>

#include "findings/facts.h"
#include "profiles/mlir/world.h"

namespace dangle {

bool is_from_mlir(std::string_view name);  // A type or an entry point of MLIR's own modules.
Family family_of(const SeenObject& object);

struct IrPlace {
  ObjectId root = 0;  // The Module, or the op that was made or parsed on its own.
  int level = 0;      // An op is three levels under the op around it: region, block, op.
  bool in_module = false;

  bool is_modules_own_op() const { return in_module && level == 0; }
};
IrPlace place_of(const Facts& facts, const SeenObject& object);

bool is_in_no_block(const Facts& facts, const SeenObject& op, Tick before);
ObjectId context_of(const Facts& facts, const SeenObject& object);  // 0 if it is not known.

}  // namespace dangle
