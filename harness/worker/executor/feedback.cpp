#include "worker/executor/feedback.h"

#include <link.h>

#include <fstream>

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

template <typename... Parts>
void Features::add(Parts... parts) {
  uint64_t hash = 0;
  ((hash = scramble(hash + static_cast<uint64_t>(parts) + 1)), ...);
  if (uint64_t* slot = features_.add()) *slot = hash;
}

Features::Features(const Catalogue& catalogue, const Model& model, const Step& step,
                   const Forecast& forecast, ActionId last_change) {
  features_.size = 0;
  const Action& action = catalogue.actions[step.action];
  const World& world = model.world();
  if (action.discovered) add('a', step.action);
  for (size_t i = 0; i < action.params.size(); ++i) {
    if (!action.params[i].is_handle()) {
      if (!action.discovered) add('c', step.action, i, step.args[i]);
      continue;
    }
    const Handle& handle = world.handles[step.args[i]];
    const Fate fate = world.fate_of(handle);
    if (action.discovered) {
      if (fate != Fate::kAlive && fate < Fate::kModuleDropped) add('d', step.action);
      continue;
    }
    const bool is_root = handle.node != kNoNode && world.forest[handle.node].parent == kNoNode;
    add('h', step.action, i, handle.family, fate, is_root);
  }
  if (action.discovered) return;
  const size_t effect = model.effect_index(step.action);
  add('i', step.action, step.inside);
  add('p', effect, last_change);
  for (const Suspect& suspect : forecast.suspects)
    if (suspect.rank < Rank::kCall) add('s', effect, suspect.hash());
  if (!model.damage().empty()) add('x', effect, model.damage().back().hash());
}

void Features::count(StepState outcome, Coverage& coverage) const {
  for (const uint64_t feature : features_.view())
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
  size_t at = 0;
  for (const std::span<uint8_t> counters : sections_) {
    for (const uint8_t counter : counters)
      coverage.native[at++ % coverage.native.size()] |= counter;
    std::ranges::fill(counters, 0);
  }
}

}  // namespace dangle
