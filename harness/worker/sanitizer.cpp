#include "worker/sanitizer.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "support/elf.h"
#include "support/error.h"
#include "support/process.h"

namespace dangle {
namespace {

// What follows `prefix` in `text`, up to one of the characters of `ends`.
std::string word_after(std::string_view text, std::string_view prefix, std::string_view ends) {
  const size_t at = text.find(prefix);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + prefix.size());
  return std::string(text.substr(0, text.find_first_of(ends)));
}

std::string ask_compiler(const std::string& compiler, const std::string& library) {
  if (find_program(compiler, current_environment()).empty()) return "";
  const std::string out = run({.argv = {compiler, "-print-file-name=" + library}}, 60).out;
  const std::string path = out.substr(0, out.find('\n'));
  return path.starts_with('/') && fs::exists(path) ? path : "";
}

std::string runtime_of(const ElfFile& library) {
  if (const char* chosen = std::getenv("DANGLE_ASAN_RUNTIME")) {
    if (fs::is_regular_file(chosen)) return fs::absolute(chosen);
    throw Error(fmt::format("DANGLE_ASAN_RUNTIME is {}, which is not a file", chosen));
  }
  const std::string gcc = word_after(library.section(".dynstr"), "libasan.so", {"\0", 1});
  if (!gcc.empty()) return ask_compiler("gcc", "libasan.so" + gcc);

  const std::string major = word_after(library.section(".comment"), "clang version ", ".");
  utsname system;
  uname(&system);
  const std::string name = fmt::format("libclang_rt.asan-{}.so", system.machine);
  // Debian's place comes first only because starting a compiler is slow.
  std::string path = fmt::format("/usr/lib/llvm-{0}/lib/clang/{0}/lib/linux/{1}", major, name);
  if (fs::exists(path)) return path;
  for (const std::string& compiler : {"clang-" + major, std::string("clang")})
    for (const std::string& file : {name, std::string("libclang_rt.asan.so")})
      if (path = ask_compiler(compiler, file); !path.empty()) return path;
  return "";
}

}  // namespace

std::string asan_runtime_for(const std::vector<fs::path>& folders) {
  constexpr std::string_view kInit("__asan_init\0", 12);
  for (const fs::path& folder : folders) {
    std::error_code problem;
    for (fs::recursive_directory_iterator entry(folder, problem), end; !problem && entry != end;
         entry.increment(problem)) {
      if (entry->path().extension() != ".so") continue;
      const ElfFile library(entry->path());
      if (library.section(".dynstr").find(kInit) == std::string_view::npos) continue;
      std::string runtime = runtime_of(library);
      if (!runtime.empty()) return runtime;
      throw Error(fmt::format(
          "{} is built with ASan, but its runtime was not found; set DANGLE_ASAN_RUNTIME to the "
          "path of the compiler's shared ASan library",
          entry->path().string()));
    }
  }
  return "";
}

std::string symbolizer_for(const std::string& runtime) {
  const Environment ours = current_environment();
  std::string path = find_program("llvm-symbolizer-" + word_after(runtime, "/clang/", "/."), ours);
  return path.empty() ? find_program("llvm-symbolizer", ours) : path;
}

}  // namespace dangle
