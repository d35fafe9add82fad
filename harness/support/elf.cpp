#include "support/elf.h"

#include <cxxabi.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <memory>

#include "support/descriptor.h"

namespace dangle {
namespace {

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

// Zeroes if the record is out of range.
template <typename T>
T record_at(std::string_view bytes, uint64_t offset) {
  T record{};
  if (slice(bytes, offset, sizeof(T)).size() == sizeof(T))
    std::memcpy(&record, bytes.data() + offset, sizeof(T));
  return record;
}

std::string_view string_at(std::string_view table, uint64_t offset) {
  const std::string_view rest = slice(table, offset, table.size());
  return rest.substr(0, rest.find('\0'));
}

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : name;
}

}  // namespace

ElfFile::ElfFile(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const off_t size = file ? lseek(file.get(), 0, SEEK_END) : 0;
  if (size <= 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start != MAP_FAILED) bytes_ = {static_cast<const char*>(start), static_cast<size_t>(size)};
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::string_view ElfFile::section(std::string_view name) const {
  const auto file = record_at<Elf64_Ehdr>(bytes_, 0);
  if (!bytes_.starts_with(ELFMAG) || file.e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto header = [&](size_t index) {
    return record_at<Elf64_Shdr>(bytes_, file.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto content = [&](const Elf64_Shdr& of) {
    return slice(bytes_, of.sh_offset, of.sh_size);
  };
  const std::string_view names = content(header(file.e_shstrndx));
  for (size_t index = 0; index < file.e_shnum; ++index)
    if (string_at(names, header(index).sh_name) == name) return content(header(index));
  return {};
}

std::string ElfFile::function_at(uint64_t address) const {
  const bool stripped = section(".symtab").empty();
  const std::string_view symbols = section(stripped ? ".dynsym" : ".symtab");
  for (size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
    const auto symbol = record_at<Elf64_Sym>(symbols, offset);
    if (address - symbol.st_value < symbol.st_size && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
      return demangle(
          std::string(string_at(section(stripped ? ".dynstr" : ".strtab"), symbol.st_name)));
  }
  return "";
}

}  // namespace dangle
