// Reads the catalogue that the probe resolved for a target.
#pragma once

#include <string_view>

#include "program/catalogue.h"

namespace dangle {

Catalogue decode_catalogue(std::string_view json);

}  // namespace dangle
