#include "repro/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "diagnose/replay.h"
#include "repro/decoder.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "targets/fuzz_target.h"

namespace dangle {
namespace {

class Source {
 public:
  Source(const std::string& path, std::string label)
      : file_(path == "-" ? fcntl(0, F_DUPFD_CLOEXEC, 3)
                          : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        label_(std::move(label)) {
    struct stat facts{};
    if (!file_ || fstat(file_.get(), &facts) != 0) fail();
    check_size(facts.st_size);
  }

  // Shorter than `size` only at the end.
  std::string take(size_t size) {
    std::string bytes(size, '\0');
    size_t filled = 0;
    while (filled < size && !ended_) {
      const ssize_t got = read(file_.get(), &bytes[filled], size - filled);
      if (got < 0 && errno != EINTR) fail();
      if (got > 0) filled += got;
      ended_ = got == 0;
    }
    bytes.resize(filled);
    check_size(total_ += filled);
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    throw Error(fmt::format("cannot read {}: {}", label_, std::strerror(errno)));
  }
  void check_size(size_t size) const {
    if (size <= kMaxLogBytes) return;
    throw Error(fmt::format("{} is over the limit of {} MiB; give the part around the crash",
                            label_, kMaxLogBytes >> 20));
  }

  Descriptor file_;
  std::string label_;
  size_t total_ = 0;
  bool ended_ = false;
};

// libFuzzer ends an artifact's name with "crash-", "leak-" or the like, and a SHA-1.
bool has_artifact_name(std::string_view name) {
  constexpr size_t kHashSize = 40;
  if (name.starts_with("clusterfuzz-testcase-")) return true;
  if (name.size() <= kHashSize ||
      name.find_first_not_of("0123456789abcdef", name.size() - kHashSize) != std::string::npos) {
    return false;
  }
  name.remove_suffix(kHashSize);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"crash-", "leak-", "timeout-", "oom-", "slow-unit-"},
      [&](std::string_view prefix) { return name.ends_with(prefix); });
}

// The targets that the file's name or folder mentions; failing that, all of them.
std::vector<fs::path> fuzzers_for(const fs::path& file) {
  const std::vector<fs::path> all = fuzz_targets();
  if (all.empty()) {
    throw Error(fmt::format(
        "{} is an input of a fuzz target, and none is built here; build the asan preset, or give "
        "--fuzzer the path of the target's executable",
        file.string()));
  }
  const std::string clue = file.parent_path().filename() / file.filename();
  std::vector<fs::path> named;
  std::ranges::copy_if(all, std::back_inserter(named), [&](const fs::path& target) {
    return clue.find(target.filename().string()) != std::string::npos;
  });
  return named.empty() ? all : named;
}

Input read_folder(const fs::path& folder, const std::string& fuzzer) {
  if (!fs::exists(folder / "finding.json")) {
    if (fs::is_regular_file(folder / "repro.py")) return read_input(folder / "repro.py", fuzzer);
    throw Error(fmt::format(
        "{} is a folder but not a finding's; give a file, or {}", folder.string(),
        fs::exists(folder / "findings") ? "one of the folders in " + (folder / "findings").string()
                                        : "a folder OUT/findings/ID"));
  }
  Input input{.label = folder, .name = "repro.py", .stored = load_finding(folder)};
  const Finding& finding = *input.stored;
  if (!finding.script.empty() && fuzzer.empty()) {
    input.text = finding.script;
  } else if (!finding.target.empty()) {
    input.form = Input::Form::kArtifact;
    input.text = finding.input;
    // The folder may be a stranger's, so it can name a target but not a path.
    const std::string name = fs::path(finding.target).filename();
    input.fuzzers = {find_fuzz_target(fuzzer.empty() ? name : fuzzer)};
  } else if (!finding.program.empty()) {
    input.form = Input::Form::kProgram;
    input.text = finding.program;
  } else {
    input.form = Input::Form::kLog;
    input.log = CrashLog{.tool = "dangle", .failure = finding.failure};
  }
  return input;
}

}  // namespace

Input read_input(const std::string& path, const std::string& fuzzer) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return read_folder(path, fuzzer);
  Input input{.label = path == "-" ? "standard input" : path, .name = fs::path(path).filename()};
  Source source(path, input.label);
  std::string bytes = source.take(kMaxPasteBytes + 1);
  const bool is_long = bytes.size() > kMaxPasteBytes;
  Decoder decoder(bytes);
  input.text = decoder.decode(bytes);

  const fs::path file = fs::absolute(path);
  if (fuzzer.empty() && !is_long && is_program(input.text)) {
    input.form = Input::Form::kProgram;
    return input;
  }
  if (!fuzzer.empty() || has_artifact_name(input.name) ||
      (path != "-" && file.parent_path().string().ends_with("_fuzzer"))) {
    if (is_long) {
      throw Error(fmt::format("{} is over the limit of {} MiB for a fuzz target's input",
                              input.label, kMaxPasteBytes >> 20));
    }
    input.form = Input::Form::kArtifact;
    input.text = std::move(bytes);
    input.fuzzers = fuzzer.empty() ? fuzzers_for(file) : std::vector{find_fuzz_target(fuzzer)};
    return input;
  }
  if (!is_long && input.text.find_first_not_of(" \t\r\n\ufeff") == std::string::npos) {
    throw Error(fmt::format("{} is empty; give a script, an issue's text or a log", input.label));
  }
  if (looks_binary(input.text)) {
    throw Error(fmt::format(
        "{} is binary, not text; unpack it if it is an archive, save it as UTF-8 if it is text, "
        "or name its target with --fuzzer if it is a libFuzzer artifact",
        input.label));
  }

  LogReader reader;
  reader.feed(input.text);
  while (!(bytes = source.take(size_t{1} << 16)).empty()) reader.feed(decoder.decode(bytes));
  input.log = reader.finish();
  if (!is_long) return input;
  if (!input.log) {
    throw Error(fmt::format(
        "{} is over the limit of {} MiB for a script or an issue, and as a log it reports no crash",
        input.label, kMaxPasteBytes >> 20));
  }
  input.form = Input::Form::kLog;
  input.text.clear();
  return input;
}

}  // namespace dangle
