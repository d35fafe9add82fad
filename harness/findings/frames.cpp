#include "findings/frames.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "findings/failure.h"

namespace dangle {
namespace {

using Words = std::span<const std::string_view>;
constexpr size_t kNone = std::string_view::npos;

constexpr auto kTypeWords = std::to_array<std::string_view>(
    {"void", "auto", "bool", "char", "short", "int", "long", "unsigned", "float", "double"});

constexpr auto kInterpreterModules = std::to_array<std::string_view>({"libpython", "python3"});
// For frames that name no module. An extension may well have functions with such names.
constexpr auto kInterpreterPrefixes = std::to_array<std::string_view>(
    {"Py", "_Py", "pymain_", "pyrun_", "run_mod", "run_eval", "cfunction_", "method_vectorcall",
     "vectorcall_", "builtin_", "slot_", "subtype_", "type_call", "faulthandler_", "delitem_common",
     "insertdict"});

constexpr auto kSystemModules = std::to_array<std::string_view>(
    {"libc.so", "libc-2", "libm.so", "libpthread", "ld-linux", "libgcc_s", "libstdc++", "libc++",
     "libsystem_", "libffi", "libasan", "libclang_rt", "libdangle", "vgpreload"});
constexpr auto kSystemPrefixes = std::to_array<std::string_view>(
    {"__", "_int_", "_start", "_dl_", "_IO_", "_Unwind_", "_sigtramp", "operator ", "pthread_",
     "fuzzer::", "dangle_fence", "llvm::sys::", "llvm::function_ref", "llvm::llvm_unreachable",
     "llvm::report_fatal", "PrintStackTrace", "SignalHandler"});
constexpr auto kSystemNames = std::to_array<std::string_view>(
    {"malloc", "calloc", "realloc", "free", "cfree", "abort", "raise", "gsignal", "main",
     "malloc_printerr", "memcpy", "memmove", "memcmp", "strlen"});
constexpr auto kFrameworkPrefixes = std::to_array<std::string_view>(
    {"pybind11::", "pybind11_", "nanobind::", "boost::python::", "pyo3::", "SWIG_", "SwigPy",
     "std::_Function", "std::function", "std::__invoke", "std::allocator", "std::__new_allocator"});
constexpr std::string_view kCythonPrefix = "__pyx_";  // Of the user's code; "__Pyx_" is Cython's.

enum class Author { kInterpreter, kPlumbing, kStandardLibrary, kPackage };

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool is_any(std::string_view text, Words words) { return std::ranges::count(words, text) > 0; }

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

std::string function_in(std::string_view frame) {
  std::string name;
  int depth = 0;
  while (!frame.empty()) {
    if (take(frame, "(anonymous namespace)::") || take(frame, "`anonymous namespace'::") ||
        take(frame, "decltype(auto) ") || take(frame, "[abi:cxx11]")) {
      continue;
    }
    if (depth == 0 && name.ends_with("operator")) {  // "operator delete(", "operator<<("
      name += frame.starts_with("()") ? "()" : frame.substr(0, frame.find_first_of("(/"));
      break;
    }
    const char c = frame.front();
    frame.remove_prefix(1);
    depth += static_cast<int>(c == '<');
    if (depth > 0) {
      depth -= static_cast<int>(c == '>');
    } else if (c != ' ' && c != '(') {
      name += c;
    } else if (const std::string_view next = frame.substr(0, frame.find_first_of(" (<"));
               c == ' ' && (next.find("::") != kNone || is_any(name, kTypeWords) ||
                            next == "const&" || next == "const*")) {
      name.clear();  // That was a return type.
    } else {
      break;
    }
  }
  if (name.find_first_of("?/\\") != kNone || name.find("+0x") != kNone) return "";
  if (name == "_init") return "";  // The nearest symbol that a stripped library still has.
  name.resize(std::min(name.find('.'), name.size()));  // A compiler's copy: ".cold", ".isra.0".
  return name.erase(name.find_last_not_of(' ') + 1);
}

// "a.cpp:12" or "a.cpp:12:5".
void read_source(std::string_view place, Frame& frame) {
  const size_t colon = place.find(':', place.rfind('.'));
  if (colon == kNone) return;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), frame.line);
  if (frame.line > 0) frame.file = place.substr(0, colon);
}

// "lib.so+0x1f", "/usr/lib/lib.so" or a source line.
void read_place(std::string_view place, Frame& frame) {
  const std::string_view name = file_name(place);
  if (const size_t plus = name.rfind("+0x"); plus != kNone) {
    frame.module = name.substr(0, plus);
    frame.offset = name.substr(plus + 1);
  } else if (name.find(':') != kNone) {
    read_source(place, frame);
  } else if (name.find_first_of(" =,*&<>()") == kNone) {
    frame.module = name;
  }
}

Author author_of(const Frame& frame) {
  const std::string& name = frame.function;
  if (frame.module == "python" || starts_with_any(frame.module, kInterpreterModules))
    return Author::kInterpreter;
  if (starts_with_any(frame.module, kSystemModules)) return Author::kPlumbing;
  if (frame.module.find(".so") == kNone && name.find("::") == kNone &&
      starts_with_any(name, kInterpreterPrefixes))
    return Author::kInterpreter;
  if (name.starts_with(kCythonPrefix)) return Author::kPackage;
  if (starts_with_any(name, kSystemPrefixes) || is_any(name, kSystemNames) ||
      starts_with_any(name, kFrameworkPrefixes) || (name.empty() && frame.module.empty()))
    return Author::kPlumbing;
  return name.starts_with("std::") ? Author::kStandardLibrary : Author::kPackage;
}

std::string address_of(const Frame& frame) {
  return frame.offset.empty() ? frame.module : frame.module + '+' + frame.offset;
}

// "a::b::c::Class::method" becomes "a::...::Class::method".
std::string without_inner_namespaces(const std::string& name) {
  std::vector<size_t> joints;
  for (size_t at = name.find("::"); at != kNone; at = name.find("::", at + 2)) joints.push_back(at);
  if (joints.size() < 4) return name;
  return name.substr(0, joints.front()) + "::..." + name.substr(joints[joints.size() - 2]);
}

std::string short_text(const Frame& frame) {
  if (frame.function.empty()) return address_of(frame);
  std::string name = without_inner_namespaces(frame.function);
  if (frame.file.empty()) return name;
  return name + ' ' + std::string(file_name(frame.file)) + ':' + std::to_string(frame.line);
}

}  // namespace

Frame parse_frame(std::string_view text) {
  if (text.starts_with(kMomentMark)) return {};
  Frame frame{.function = function_in(text)};
  if (const size_t open = text.rfind('(');
      text.ends_with(')') && open != kNone && (open == 0 || text[open - 1] == ' ')) {
    std::string_view place = text.substr(open + 1, text.size() - open - 2);
    take(place, "in ");  // valgrind's.
    read_place(place, frame);
    text = text.substr(0, open == 0 ? 0 : open - 1);
  }
  const size_t gap = text.rfind(' ');
  const std::string_view last = text.substr(gap + 1);
  const bool is_library = gap != kNone && text.substr(0, gap).ends_with(" from");  // gdb's.
  if (is_library || last.find("+0x") != kNone)
    read_place(last, frame);
  else if (gap != kNone)
    read_source(last, frame);
  return frame;
}

std::vector<std::string> telling_functions(const std::vector<std::string>& frames) {
  std::vector<std::string> functions;
  for (const std::string& text : frames)
    if (Frame frame = parse_frame(text);
        !frame.function.empty() && author_of(frame) == Author::kPackage)
      functions.push_back(std::move(frame.function));
  return functions;
}

std::vector<std::string> telling_frames(const std::vector<std::string>& frames, size_t most) {
  std::vector<Frame> own;
  std::string container;  // What the package asked of the standard library, such as to grow.
  std::string inlined;    // A framework's frame may hold all of a short binding's code.
  for (const std::string& text : frames) {
    Frame frame = parse_frame(text);
    const Author author = author_of(frame);
    if (author == Author::kInterpreter && !own.empty()) break;
    if (author == Author::kStandardLibrary && own.empty()) container = frame.function;
    if (inlined.empty() && starts_with_any(frame.function, kFrameworkPrefixes))
      inlined = address_of(frame);
    if (author == Author::kPackage) own.push_back(std::move(frame));
  }
  // An address is worth showing where it is the innermost frame, or where nothing has a name.
  const auto is_unnamed = [](const Frame& frame) { return frame.function.empty(); };
  if (!std::ranges::all_of(own, is_unnamed))
    own.erase(std::remove_if(own.begin() + 1, own.end(), is_unnamed), own.end());

  std::vector<std::string> shown;
  if (!container.empty()) shown.push_back(container);
  for (const Frame& frame : own) shown.push_back(short_text(frame));
  if (shown.empty() && !inlined.empty()) shown.push_back(inlined);
  shown.erase(std::unique(shown.begin(), shown.end()), shown.end());
  if (shown.size() <= most) return shown;
  if (most > 1) shown[most - 1] = shown.back();
  shown.resize(most);
  return shown;
}

}  // namespace dangle
