#include "fence/report.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "fence/basics.h"
#include "fence/hook.h"

namespace fence {
namespace {

// Static, because a report may be written on a small signal stack.
using Path = std::array<char, PATH_MAX + 64>;
Path folder, draft, scratch;
std::array<char, 1 << 18> content;
size_t content_size = 0;
std::atomic<pid_t> reporting_process;

// Read at the start, since the program may change its environment.
[[gnu::constructor(101)]] void find_folder() {
  if (const char* name = std::getenv("DANGLE_REPORTS")) std::strncpy(folder.data(), name, PATH_MAX);
}

void append(const char* text) {
  for (; *text && content_size + 1 < content.size(); ++text)
    content[content_size++] = *text == '\n' ? ' ' : *text;
}

const char* program_path() {
  static Path path;
  return path[0] || readlink("/proc/self/exe", path.data(), PATH_MAX) > 0 ? path.data() : "program";
}

}  // namespace

Report::Report() {
  while (reporting_process.exchange(getpid()) == getpid()) pause();
  content_size = 0;
  std::snprintf(draft.data(), draft.size(), "%s/%d.draft", folder.data(), getpid());
  file_ = folder[0] ? open(draft.data(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
  number("format", 1);
}

Report::~Report() {
  if (write(file_ < 0 ? STDERR_FILENO : file_, content.data(), content_size) < 0 || file_ < 0)
    return;
  close(file_);
  std::snprintf(scratch.data(), scratch.size(), "%s/%d.report", folder.data(), getpid());
  std::rename(draft.data(), scratch.data());
}

void Report::text(const char* key, const char* value) {
  append(key);
  append(" ");
  append(value);
  if (content_size < content.size()) content[content_size++] = '\n';
}

void Report::number(const char* key, long value) {
  std::array<char, 24> digits;
  std::snprintf(digits.data(), digits.size(), "%ld", value);
  text(key, digits.data());
}

void Report::site(const char* role, const Place& place, std::span<const uintptr_t> frames) {
  text("site", role);
  text("file", text_of(place.file));
  number("line", place.line);
  if (place.phase != Phase::kDuring)
    text("moment",
         place.phase == Phase::kOnReturn ? "the function returned" : "garbage was collected");
  text("test", text_of(place.test));
  number("step", place.step);
  const Module own = module_at(reinterpret_cast<uintptr_t>(&module_at));
  for (const uintptr_t address : frames) {
    const Module module = module_at(address);
    if (!module.path || module.path == own.path) continue;
    std::snprintf(scratch.data(), scratch.size(), "%lx %s", address - module.base,
                  *module.path ? module.path : program_path());
    text("frame", scratch.data());
  }
}

Module module_at(uintptr_t address) {
  struct Search {
    uintptr_t address;
    Module found;
  } search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto& search = *static_cast<Search*>(data);
        for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD ||
              search.address - info->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
            continue;
          search.found = {info->dlpi_name, info->dlpi_addr, info->dlpi_addr + segment.p_vaddr,
                          segment.p_memsz};
          return 1;
        }
        return 0;
      },
      &search);
  return search.found;
}

const Module& python_module() {
  static const Module python =
      module_at(reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "PyMem_RawMalloc")));
  return python;
}

int closed_access_at(uintptr_t address) {
  return dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        const uintptr_t offset = *static_cast<uintptr_t*>(data) - info->dlpi_addr;
        for (const auto& part : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (offset - part.p_vaddr >= part.p_memsz) continue;
          // The last page of the relocated part stays open if it is shared with other data.
          if (part.p_type == PT_GNU_RELRO && offset < (part.p_vaddr + part.p_memsz) / kPage * kPage)
            return PROT_READ;
          if (part.p_type == PT_LOAD && !(part.p_flags & PF_W))
            return PROT_READ | (part.p_flags & PF_X ? PROT_EXEC : 0);
        }
        return 0;
      },
      &address);
}

void degraded(const char* reason) {
  static std::atomic<uint64_t> said;
  uint64_t hash = 0;
  for (const char* letter = reason; *letter; ++letter) hash = mix(hash + *letter);
  const uint64_t bit = uint64_t{1} << (hash >> 58);
  if (said.fetch_or(bit) & bit) return;

  // Named after the reason, so that any number of processes leave one file.
  Path path;
  std::snprintf(path.data(), path.size(), "%s/%lx.degraded", folder.data(), hash);
  const int file = folder[0] ? open(path.data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
  const int size = std::snprintf(path.data(), path.size(), "%s%.900s\n",
                                 file < 0 ? "dangle: degraded: " : "", reason);
  [[maybe_unused]] const ssize_t written =
      write(file < 0 ? STDERR_FILENO : file, path.data(), size);
  if (file >= 0) close(file);
}

}  // namespace fence

void dangle_hook_degraded(const char* reason) { fence::degraded(reason); }
