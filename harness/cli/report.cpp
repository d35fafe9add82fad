// dangle report: a table of a run's findings, and the same in other forms.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstring>
#include <memory>

#include "cli/command.h"
#include "findings/fail_on.h"
#include "findings/known.h"
#include "report/formats.h"
#include "support/descriptor.h"
#include "support/error.h"

namespace dangle {
namespace {

struct Form {
  const char *flag, *help;
  std::string (*render)(const Results&);
};
constexpr std::array kForms = {
    Form{"--html", "Write one self-contained page", to_html},
    Form{"--sarif", "Write SARIF 2.1.0, for code scanning", to_sarif},
    Form{"--junit", "Write JUnit XML, for a CI server's test view", to_junit},
    Form{"--markdown", "Write a short Markdown summary, for a CI job", to_job_summary}};

struct Arguments {
  std::string folder, known, fail_on, classes, origins;
  std::array<std::string, kForms.size()> files;
  bool check = false;
};

void write_report(const fs::path& path, std::string_view content) {
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    make_folders(fs::absolute(path).parent_path());
    return write_file(path, content);
  }
  // A link, pipe or device must be written to, not replaced.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !file.write_all(content))
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

bool is_standard_output(const fs::path& path) {
  struct stat file{}, output{};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

void print(const std::string& text) {
  const bool written = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  // A reader such as `head` may leave once it has seen enough.
  if (!written && errno != EPIPE)
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

int report(const Arguments& arguments) {
  Results results = load_results(arguments.folder);
  if (!arguments.known.empty()) mark_known(results.findings, load_known(arguments.known));
  if (auto labels = parse_fail_on(arguments.fail_on); !labels.empty())
    results.fail_on = std::move(labels);
  results.filter = {
      parse_labels("--class", arguments.classes, {kClassNames.begin(), kClassNames.end()}),
      parse_labels("--origin", arguments.origins, {kOriginNames.begin(), kOriginNames.end()})};
  results.sort();
  for (const Damage& each : results.damage) fmt::print(stderr, "dangle: {}\n", each.reason);
  std::string output;  // A form that is sent there takes the place of the table.
  for (size_t form = 0; form < kForms.size(); ++form) {
    const std::string& file = arguments.files[form];
    if (file == "-" || is_standard_output(file))
      output += kForms[form].render(results);
    else if (!file.empty())
      write_report(file, kForms[form].render(results));
  }
  print(output.empty() ? to_table(results, Palette(STDOUT_FILENO), terminal_columns()) : output);
  if (!arguments.check) return 0;
  if (results.count(Standing::kFailing) > 0) return 1;
  if (results.doubts().empty()) return 0;
  throw Error(fmt::format("{} cannot pass the check, because {}; run dangle on it again",
                          arguments.folder,
                          !results.damage.empty() ? "part of it is damaged"
                          : results.started()     ? "part of its run was not checked"
                                                  : "its run never started"));
}

const Registration registration([] {
  const auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "report",
      .help = "Print a run's findings, and write them as HTML, SARIF, JUnit or Markdown",
      .examples =
          "  dangle report results --html report.html\n"
          "  dangle report results --known known-bugs.toml --sarif dangle.sarif --check\n"
          "  dangle report results --fail-on lifetime,refcount --origin own --check",
      .options = {{"folder", "DIR", "The --out folder of a run", &arguments->folder, {}, true}},
      .run = [arguments] { return report(*arguments); }};
  for (size_t form = 0; form < kForms.size(); ++form)
    command.options.push_back(
        {kForms[form].flag, "FILE", kForms[form].help, &arguments->files[form]});
  command.options.push_back(
      {"--known", "FILE", "Judge by this known-bug file, not the run's", &arguments->known});
  command.options.push_back({"--fail-on", "LABEL,...", kFailOnHelp, &arguments->fail_on});
  command.options.push_back(
      {"--class", "CLASS,...", "List only findings of these classes", &arguments->classes});
  command.options.push_back(
      {"--origin", "ORIGIN", "List only own, or only inherited, findings", &arguments->origins});
  command.options.push_back(
      {"--check", "",
       "Exit with status 1 if a finding fails the run, and 2 if the folder proves nothing",
       &arguments->check});
  return command;
});

}  // namespace
}  // namespace dangle
