// Sections and function names of a 64-bit ELF file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/files.h"

namespace dangle {

// A file that is missing, damaged or of another format has no sections.
class ElfFile {
 public:
  explicit ElfFile(const fs::path& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  std::string_view section(std::string_view name) const;

  // The demangled name of the function that holds `address`; empty if it was stripped.
  std::string function_at(uint64_t address) const;

 private:
  std::string_view bytes_;
};

}  // namespace dangle
