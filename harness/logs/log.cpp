// Gathers a log's lines into reports, and keeps the one that says most.
#include "logs/log.h"

#include <algorithm>
#include <array>
#include <utility>

#include "findings/frames.h"
#include "logs/log_line.h"
#include "support/terminal.h"

namespace dangle {
namespace {

constexpr size_t kLogTail = 16384;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// A line inside a report that says whose stack follows.
struct StackTitle {
  std::string_view marker;
  std::optional<Site> Sites::* stack;
};
constexpr auto kStackTitles = std::to_array<StackTitle>({
    {"freed by thread ", &Sites::freed},
    {"allocated by thread ", &Sites::allocated},
    {" free'd", &Sites::freed},
    {" alloc'd", &Sites::allocated},
    {"Location is heap block", &Sites::allocated},
    {"was created by a heap allocation", &Sites::allocated},
    {"SUMMARY: ", nullptr},
});

constexpr auto kHandlerNames = std::to_array<std::string_view>(
    {"PrintStackTrace", "SignalHandler", "faulthandler_fatal_error"});
// The frame through which the kernel enters a handler, where it has a name.
constexpr auto kTrampolines =
    std::to_array<std::string_view>({"<signal handler called>", "__restore_rt", "_sigtramp"});

bool has_frames(const std::optional<Site>& site) { return site && !site->frames.empty(); }

}  // namespace

void LogReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t end =
        std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) - bytes.begin();
    partial_line_ += bytes.substr(0, std::min(end, kMaxLine - partial_line_.size()));
    if (end == bytes.size()) return;
    if (!partial_line_.empty()) read_line(log_line::clean(partial_line_));
    partial_line_.clear();
    bytes.remove_prefix(end + 1);
  }
}

std::optional<CrashLog> LogReader::finish() {
  feed("\n");
  close_report();
  if (!best_) return std::nullopt;
  CrashLog log = std::move(best_->log);
  log.python = std::move(python_);
  if (!log.python.empty() && log.failure.kind != Kind::kLeak) {
    std::optional<Site>& used = log.failure.sites.used;
    if (!used) used.emplace();
    used->file = log.python.front().file;
    used->line = log.python.front().line;
    used->source = log.python.front().source;
  }
  return log;
}

void LogReader::read_line(std::string_view line) {
  if (read_python_frame(line) || read_native_frame(line) || read_headline(line)) return;
  read_report_line(line);
}

bool LogReader::read_python_frame(std::string_view line) {
  const bool source_expected = std::exchange(python_source_follows_, false);
  if (has(line, "most recent call ")) {
    const bool failing = has(line, "Current thread");
    in_python_stack_ = has(line, "most recent call first") &&
                       (python_.empty() || (failing && !python_is_failing_thread_));
    if (in_python_stack_) {
      python_.clear();
      python_is_failing_thread_ = failing;
    }
    return true;
  }
  if (!in_python_stack_) return false;
  if (auto frame = log_line::python_frame(line)) {
    if (python_.size() < kMaxFrames) {
      python_source_follows_ = has(line, ", in ");
      python_.push_back(std::move(*frame));
    }
    return true;
  }
  const size_t indent = line.find("    ");
  if (!source_expected || indent == std::string_view::npos) return false;
  python_.back().source = log_line::trim(line.substr(indent));
  return true;
}

bool LogReader::read_native_frame(std::string_view line) {
  auto frame = log_line::native_frame(line);
  if (!frame) return false;
  if (!current_) {
    if (!frame->innermost) return true;
    current_ = Report{.log = {.tool = "backtrace", .failure = {.detail = "a backtrace"}},
                      .stack = &Sites::used};
  }
  Report& report = *current_;
  if (report.stack == nullptr) return true;
  std::optional<Site>& site = report.log.failure.sites.*report.stack;
  if (!site) site.emplace();
  if (frame->innermost && report.stack_started) {
    // A debugger prints the innermost frame once on stopping, and again for `bt`. Any other new
    // stack without a title is another thread's.
    if (site->frames != std::vector{frame->text}) report.stack = nullptr;
    return true;
  }
  report.stack_started = true;
  add_frame(*site, std::move(frame->text));
  return true;
}

// A signal handler's frames, and all inside them, ran after the fault and are left out.
void LogReader::add_frame(Site& site, std::string text) {
  const Frame frame = parse_frame(text);
  bool& in_handler = current_->in_signal_handler;
  const bool is_handler =
      std::ranges::any_of(kHandlerNames, [&](auto name) { return has(frame.function, name); });
  const bool is_trampoline =
      std::ranges::any_of(kTrampolines, [&](auto name) { return text.starts_with(name); }) ||
      (in_handler && frame.function.empty() &&
       (frame.module.starts_with("libc.so") || frame.module.starts_with("libpthread")));
  if (is_handler || is_trampoline || !frame.function.empty()) in_handler = is_handler;
  if (is_handler || is_trampoline)
    site.frames.clear();
  else if (site.frames.size() < kMaxFrames)
    site.frames.push_back(std::move(text));
}

bool LogReader::read_headline(std::string_view line) {
  if (has(line, "SUMMARY: ")) return false;
  auto found = log_line::headline(line);
  if (!found) return false;
  // lldb says why it stopped, and says it again above the backtrace.
  if (current_ && found->tool == "lldb" && current_->log.failure.detail == found->detail)
    return true;
  close_report();
  const bool leak = found->kind == Kind::kLeak;
  current_ = Report{.log = {.tool = std::move(found->tool),
                            .failure = {.kind = found->kind, .detail = std::move(found->detail)}},
                    .strength = found->strength,
                    .stack = leak ? &Sites::allocated : &Sites::used};
  return true;
}

void LogReader::read_report_line(std::string_view line) {
  if (!current_) return;
  Report& report = *current_;
  Failure& failure = report.log.failure;
  if (report.stack == &Sites::used && !report.stack_started && !has(failure.detail, " of size ")) {
    for (const std::string_view access : {"READ of size ", "WRITE of size "}) {
      const size_t at = line.find(access);
      if (at == std::string_view::npos) continue;
      const size_t end = std::min(line.find(" at ", at), at + 32);
      failure.detail += ", " + log_line::clean(line.substr(at, end - at));
    }
  }
  const auto* const title = std::ranges::find_if(
      kStackTitles, [&](const StackTitle& entry) { return has(line, entry.marker); });
  if (title == kStackTitles.end() || has(line, "is not stack'd")) return;
  const bool fresh = title->stack != nullptr && !has_frames(failure.sites.*title->stack);
  report.stack = fresh ? title->stack : nullptr;
  report.stack_started = false;
  // valgrind tells only now that the memory was freed.
  if (title->stack == &Sites::freed && report.log.tool == "valgrind" &&
      failure.kind == Kind::kCrash) {
    failure.kind = has(failure.detail, "free()") ? Kind::kDoubleFree : Kind::kUseAfterFree;
    report.strength = Strength::kDiagnosis;
  }
}

void LogReader::close_report() {
  if (!current_) return;
  if (!best_ || current_->strength > best_->strength) {
    best_ = std::move(current_);
  } else if (Failure& failure = best_->log.failure; failure.kind != Kind::kLeak &&
                                                    !has_frames(failure.sites.used) &&
                                                    (current_->strength <= Strength::kSignal ||
                                                     current_->log.failure.kind == Kind::kAbort)) {
    // An assertion has no stack of its own: the handler of the signal that follows prints it.
    failure.sites.used = std::move(current_->log.failure.sites.used);
  }
  current_.reset();
}

std::optional<Failure> parse_log(std::string_view text) {
  LogReader reader;
  reader.feed(text);
  std::optional<CrashLog> log = reader.finish();
  if (!log) return std::nullopt;
  text = tail_of(text, kLogTail);
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    log->failure.log += log_line::clean(text.substr(0, end)) + '\n';
    text.remove_prefix(end);
  }
  return std::move(log->failure);
}

}  // namespace dangle
