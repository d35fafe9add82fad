// Every file in testdata/logs is a test: what the parser should make of it, "---", and the log.
#include "logs/log.h"

#include <gtest/gtest.h>

#include <functional>
#include <sstream>

#include "findings/frames.h"
#include "support/files.h"

namespace dangle {
namespace {

std::string summary_of(std::string_view text, size_t piece) {
  LogReader reader;
  for (size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
  const std::optional<CrashLog> log = reader.finish();
  if (!log) return "nothing\n";
  std::ostringstream out;
  out << "tool: " << log->tool << "\nkind: " << name_of(log->failure.kind)
      << "\ndetail: " << log->failure.detail << '\n';
  for (const SiteRole& role : kRoles) {
    const std::optional<Site>& site = log->failure.sites.*role.site;
    if (!site) continue;
    const auto functions = telling_functions(site->frames);
    out << role.name << ": " << (functions.empty() ? "(no names)" : functions.front()) << '\n';
  }
  for (const PythonFrame& frame : log->python) {
    out << (&frame == log->python.data() ? "python: " : ", ") << frame.file << ':' << frame.line
        << ' ' << frame.function << (&frame == &log->python.back() ? "\n" : "");
  }
  return out.str();
}

void check_every_log(const std::function<std::string(const std::string&)>& change_line,
                     size_t piece = 1 << 20) {
  int count = 0;
  for (const auto& entry :
       fs::directory_iterator(DANGLE_SOURCE_DIR "/harness/logs/testdata/logs")) {
    const std::string content = read_file(entry.path());
    const size_t rule = content.find("\n---\n") + 1;
    std::istringstream lines(content.substr(rule + 4));
    std::string log;
    for (std::string line; std::getline(lines, line);) log += change_line(line);
    EXPECT_EQ(summary_of(log, piece), content.substr(0, rule)) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 15);
}

TEST(Log, ReadsEverySample) {
  check_every_log([](const std::string& line) { return line + "\n"; });
}

TEST(Log, TakesPiecesCutAnywhere) {
  check_every_log([](const std::string& line) { return line + "\r\n"; }, 7);
}

TEST(Log, IgnoresColours) {
  check_every_log([](const std::string& line) { return "\x1b[1;31m" + line + "\x1b[0m\n"; });
}

TEST(Log, IgnoresWhatComesBeforeEachLine) {
  for (const char* prefix : {"2026-03-04T10:11:12.1234567Z ", "[10:11:12] ", "> ", "\u00a0\t"}) {
    check_every_log([&](const std::string& line) { return prefix + line + "\n"; });
  }
}

TEST(Log, BoundsLinesAndStacks) {
  std::string log = std::string(100000, 'x') + "\n==1==ERROR: AddressSanitizer: stack-overflow\n";
  for (int i = 0; i < 500; ++i) {
    log += "#" + std::to_string(i) + " 0x1 in " + std::string(i == 0 ? 20000 : 1, 'f') + "\n";
  }
  const Failure failure = parse_log(log).value();
  EXPECT_EQ(failure.sites.used->frames.size(), LogReader::kMaxFrames);
  EXPECT_LT(failure.sites.used->frames.front().size(), LogReader::kMaxLine);
  EXPECT_LT(failure.log.size(), 20000U);
}

}  // namespace
}  // namespace dangle
