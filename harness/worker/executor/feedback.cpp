#include "worker/executor/feedback.h"

#include <link.h>

#include <cstring>
#include <fstream>
#include <utility>

#include "program/random.h"

namespace dangle {
namespace {

template <typename T>
std::vector<T> read_at(std::ifstream& file, size_t offset, size_t count) {
  std::vector<T> items(count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(count * sizeof(T)));
  return file ? items : std::vector<T>();
}

// Section headers are not loaded, so they are read from the file.
std::span<uint8_t> counters_of(const dl_phdr_info& library) {
  std::ifstream file(library.dlpi_name, std::ios::binary);
  const auto header = read_at<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty()) return {};
  const auto sections = read_at<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size()) return {};
  const ElfW(Shdr) & table = sections[header[0].e_shstrndx];
  const auto names = read_at<char>(file, table.sh_offset, table.sh_size);
  for (const ElfW(Shdr) & section : sections)
    if (section.sh_name < names.size() &&
        std::string_view(&names[section.sh_name]) == "__sancov_cntrs")
      return {reinterpret_cast<uint8_t*>(library.dlpi_addr + section.sh_addr), section.sh_size};
  return {};
}

}  // namespace

void count_features(const Features& features, StepState outcome, Coverage& coverage) {
  for (const uint64_t feature : features.hashes())
    coverage.lifetime[(feature + static_cast<uint64_t>(outcome)) % coverage.lifetime.size()] = 1;
}

NativeCounters::NativeCounters() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* sections) {
        if (const std::span<uint8_t> counters = counters_of(*library); !counters.empty())
          static_cast<std::vector<std::span<uint8_t>>*>(sections)->push_back(counters);
        return 0;
      },
      &sections_);
}

void NativeCounters::move_into(Coverage& coverage) const {
  static constexpr std::array<uint8_t, 16> kZeros{};
  size_t at = 0;
  for (const std::span<uint8_t> counters : sections_) {
    // Few are set, so they are looked at in groups.
    for (size_t first = 0; first < counters.size(); first += kZeros.size()) {
      const std::span<uint8_t> line =
          counters.subspan(first, std::min(kZeros.size(), counters.size() - first));
      if (line.size() == kZeros.size() && std::memcmp(line.data(), &kZeros, kZeros.size()) == 0)
        continue;
      for (size_t i = 0; i < line.size(); ++i)
        coverage.native[(at + first + i) % coverage.native.size()] |= std::exchange(line[i], 0);
    }
    at += counters.size();
  }
}

}  // namespace dangle
