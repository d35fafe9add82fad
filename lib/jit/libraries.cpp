// Loads shared libraries, refusing the files that would crash or block the loader.
#include "jit/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <llvm/ADT/StringMap.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace safe_mlir::jit {
namespace {

namespace fs = std::filesystem;

// MLIR's convention for a library that hands over its symbols in place of exporting them.
constexpr const char* kExportFunction = "__mlir_execution_engine_init";
using ExportFunction = void (*)(llvm::StringMap<void*>&);

// The loader maps segments without checking that the file holds them, and dies of SIGBUS.
bool isTruncated(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!file || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  const uintmax_t size = fs::file_size(path);
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment)) return true;
    if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) return true;
  }
  return false;
}

void* load(const std::string& name) {
  const auto refusal = [&](const std::string& why) {
    return std::runtime_error("cannot load the shared library '" + name + "': " + why);
  };
  if (name.empty() || name.find('\0') != std::string::npos) {
    throw std::invalid_argument("the name of a shared library is empty or holds a null character");
  }
  fs::path path = name;
  std::error_code ignored;
  if (fs::exists(path, ignored)) {
    if (!fs::is_regular_file(path)) throw refusal("it is not a regular file");
    if (isTruncated(path)) throw refusal("the file is truncated");
    path = fs::absolute(path);
  }
  // Global, because code generation adds calls (__truncsfbf2, say) that only the process resolves.
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  if (handle == nullptr) throw refusal(dlerror());
  return handle;
}

}  // namespace

Libraries::Libraries(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    void* handle = handles_.emplace_back(load(path));
    if (void* function = dlsym(handle, kExportFunction)) {
      llvm::StringMap<void*> symbols;
      reinterpret_cast<ExportFunction>(function)(symbols);
      for (const auto& symbol : symbols) exported_.emplace(symbol.getKey(), symbol.getValue());
    }
  }
}

void* Libraries::find(const std::string& name) const {
  if (const auto found = exported_.find(name); found != exported_.end()) return found->second;
  for (void* handle : handles_) {
    if (void* address = dlsym(handle, name.c_str())) return address;
  }
  return dlsym(RTLD_DEFAULT, name.c_str());
}

std::map<std::string, std::string> runnerLibraries() {
  return {
#include "runner_libraries.inc"
  };
}

}  // namespace safe_mlir::jit
