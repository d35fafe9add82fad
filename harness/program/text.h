// The text form of a program.
#pragma once

#include <string>
#include <string_view>

#include "program/program.h"

namespace dangle {

constexpr size_t kMaxProgramBytes = size_t{64} << 10;

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

bool is_program(std::string_view text);

std::string print_program(const Catalogue& catalogue, const Program& program);

// Throws Error, naming the line.
Program parse_program(const Catalogue& catalogue, std::string_view text);

// Keeps the steps that make sense, so that a corpus outlives changes to the catalogue.
Program salvage_program(const Catalogue& catalogue, std::string_view text);

}  // namespace dangle
