// Reads what the fence (fence/report.h) and the sanitizers leave in a folder of reports.
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

#include "logs/log.h"
#include "support/elf.h"
#include "support/error.h"
#include "support/terminal.h"
#include "worker/detectors.h"
#include "worker/facts.h"

namespace dangle {
namespace {

constexpr size_t kMaxReport = size_t{4} << 20, kLogTail = 16384;

// Oldest first. Links and devices are passed over: the folder is writable by the program.
template <typename Wanted>
std::vector<fs::path> files_in(const fs::path& folder, const Wanted& wanted) {
  std::vector<fs::path> files;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder, gone))
    if (wanted(entry.path()) && !entry.is_symlink(gone) && entry.is_regular_file(gone) &&
        entry.file_size(gone) <= kMaxReport)
      files.push_back(entry.path());
  std::ranges::sort(files, {},
                    [&](const fs::path& file) { return fs::last_write_time(file, gone); });
  return files;
}

std::string take(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(file, ignored))) return "";
  std::string text = read_file(file, kMaxReport);
  fs::remove(file, ignored);
  return text;
}

// From "OFFSET PATH".
std::string describe_frame(const std::string& frame, bool symbolize) {
  const fs::path module = frame.substr(frame.find(' ') + 1);
  const uint64_t offset = std::strtoull(frame.c_str(), nullptr, 16);
  const std::string function = symbolize ? ElfFile(module).function_at(offset) : "";
  const std::string place = fmt::format("{}+{:#x}", module.filename().string(), offset);
  return function.empty() ? place : fmt::format("{} ({})", function, place);
}

Failure parse_report(std::string_view text, bool symbolize) {
  Failure failure;
  Site ignored;
  Site* site = &ignored;
  for (const auto part : std::views::split(text, '\n')) {
    const std::string_view line(part.begin(), part.end());
    const std::string_view key = line.substr(0, line.find(' '));
    const std::string value(line.substr(std::min(key.size() + 1, line.size())));
    const int number = static_cast<int>(std::strtol(value.c_str(), nullptr, 10));
    if (key == "format" && number != 1)
      throw Error("the fence is from another version of dangle; install dangle again");
    if (key == "kind") failure.kind = kind_named(value).value_or(Kind::kCrash);
    if (key == "detail") failure.detail = value;
    if (key == "check") failure.is_check = true;
    read_fact(key, value, failure.facts);
    if (key == "file") site->file = value;
    if (key == "line") site->line = number;
    if (key == "moment") site->frames.push_back(std::string(kMomentMark) + value + ']');
    if (key == "test") site->test = value;
    if (key == "step") site->step = number;
    if (key == "frame") site->frames.push_back(describe_frame(value, symbolize));
    for (const SiteRole& role : kRoles)
      if (key == "site" && value == role.name) site = &(failure.sites.*role.site).emplace();
  }
  return failure;
}

// The sanitizer knows the kind and the native frames; the report beside it, where Python was.
Failure merge(Failure found, const Failure& report) {
  found.facts = report.facts;
  for (const SiteRole& role : kRoles) {
    std::optional<Site> site = report.sites.*role.site;
    std::optional<Site>& theirs = found.sites.*role.site;
    if (!site || (!theirs && role.site != &Sites::used)) continue;
    if (theirs)
      site->frames.insert(site->frames.end(), theirs->frames.begin(), theirs->frames.end());
    theirs = site;
  }
  return found;
}

bool is_report(const fs::path& file) {
  return file.extension() == ".report" || (file.stem() == "sanitizer" && file.has_extension());
}

// Takes both files of one process, given either.
void take_report(const fs::path& file, bool symbolize, std::vector<Failure>& failures) {
  const std::string pid =
      file.extension() == ".report" ? file.stem().string() : file.extension().string().substr(1);
  const std::string report = take(file.parent_path() / (pid + ".report"));
  const std::string diagnosis = take(file.parent_path() / ("sanitizer." + pid));
  if (const auto found = parse_log(diagnosis)) {
    failures.push_back(merge(*found, parse_report(report, symbolize)));
    failures.back().log = diagnosis.substr(0, kLogTail);
  } else if (!report.empty()) {
    failures.push_back(parse_report(report, symbolize));
  }
}

std::optional<Failure> failure_of_signal(int status) {
  if (!WIFSIGNALED(status)) return std::nullopt;
  const char* name = sigabbrev_np(WTERMSIG(status));
  return Failure{
      .kind = WTERMSIG(status) == SIGABRT ? Kind::kAbort : Kind::kCrash,
      .detail = name ? fmt::format("SIG{}", name) : fmt::format("signal {}", WTERMSIG(status))};
}

}  // namespace

std::vector<Failure> take_reports(const fs::path& reports, bool symbolize) {
  std::vector<Failure> failures;
  for (const fs::path& file : files_in(reports, is_report)) take_report(file, symbolize, failures);
  return failures;
}

std::vector<Failure> take_finished_reports(const fs::path& reports) {
  std::vector<Failure> failures;
  for (const fs::path& file : files_in(reports, is_report))
    if (file.extension() == ".report") take_report(file, true, failures);
  return failures;
}

std::optional<Failure> collect_failure(const fs::path& reports, int status, std::string_view log,
                                       bool symbolize) {
  // The first process to fail is the cause; others may have failed because it did.
  std::vector<Failure> failures = take_reports(reports, symbolize);
  std::optional<Failure> failure;
  if (!failures.empty()) failure = std::move(failures.front());

  // An abort says nothing of itself; the assertion or the allocator's complaint before it does.
  log = tail_of(log, kLogTail);
  if (!failure) failure = failure_of_signal(status);
  if (failure && failure->kind == Kind::kAbort) {
    if (const auto said = parse_log(log); said && said->kind != Kind::kCrash) {
      failure->kind = said->kind;
      failure->detail = said->detail;
    }
  }
  if (failure) failure->log.insert(0, log);
  return failure;
}

std::vector<std::string> degradations(const fs::path& reports) {
  std::vector<std::string> reasons;
  for (const fs::path& file :
       files_in(reports, [](const fs::path& file) { return file.extension() == ".degraded"; })) {
    const std::string text = read_file(file, kMaxReport);
    if (!text.empty()) reasons.push_back(text.substr(0, text.find('\n')));
  }
  return reasons;
}

std::vector<CheckedModule> checked_modules(const fs::path& reports) {
  std::vector<CheckedModule> modules;
  for (const fs::path& file :
       files_in(reports, [](auto& it) { return it.extension() == ".checked"; })) {
    const std::string note = read_file(file, kMaxReport);
    modules.push_back({file.stem(), line_of(note, 1), line_of(note, 2), line_of(note, 3),
                       !line_of(note, 4).empty()});
  }
  std::ranges::sort(modules, {}, &CheckedModule::name);
  return modules;
}

std::string CheckedModule::package() const {
  const size_t end = std::min(name.find("._"), name.rfind('.'));
  return name.substr(0, end);
}

bool was_armed(const fs::path& reports) {
  return fs::exists(reports / "armed") && !fs::exists(reports / "unarmed");
}

double least_share_fenced(const fs::path& reports) {
  double least = 1;
  for (const fs::path& file :
       files_in(reports, [](auto& it) { return it.extension() == ".thinned"; }))
    least = std::min(least, std::strtod(read_file(file, kMaxReport).c_str(), nullptr));
  return least;
}

std::string read_note(const fs::path& reports, const std::string& name) {
  const auto files =
      files_in(reports, [&](const fs::path& file) { return file.filename() == name; });
  return files.empty() ? "" : read_file(files[0], kMaxReport);
}

std::string line_of(std::string_view text, int number) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  for (const auto part : std::views::split(text, '\n')) {
    if (--number != 0) continue;
    const std::string_view line(part.begin(), part.end());
    const size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string_view::npos) break;
    return std::string(line.substr(start, line.find_last_not_of(" \t\r") + 1 - start));
  }
  return "";
}

}  // namespace dangle
