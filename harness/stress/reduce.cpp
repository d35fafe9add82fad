#include "stress/reduce.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "diagnose/derive.h"
#include "repro/reduce.h"
#include "stress/rerun.h"
#include "support/error.h"
#include "support/usage.h"

namespace dangle {
namespace {

using Tests = std::vector<std::string>;

constexpr double kGlanceSeconds = 0.05, kReadSeconds = 120;
constexpr int kTriesOfTheWhole = 2;

// What dangle.reduce.from_trace makes of a run that failed.
struct Traced {
  std::string python;
  Tests tests;                     // That ran in the failing process.
  std::vector<std::string> calls;  // Scripts of the binding's calls, the shortest first.
  std::string source;              // The user's files as one.
};

class Reducer {
 public:
  Reducer(const StressOptions& options, const Finding& finding, const ReduceOptions& reducing,
          const std::function<void(const Finding&)>& on_smaller)
      : options_(options), original_(finding), reducing_(reducing), on_smaller_(on_smaller) {}

  Reduced run() {
    if (!fs::is_directory(options_.folder))
      throw Error(fmt::format("the command's folder {} is gone", options_.folder.string()));
    const Tests named = named_tests();
    std::optional<Traced> traced = named.empty() ? std::nullopt : trace(named);
    for (int tries = 0; !traced && tries < kTriesOfTheWhole; ++tries) traced = trace({});
    if (!traced && !has_time())
      throw Error("the time ran out before the command failed again; raise --time");
    if (!traced) return {original_, "the command did not fail again with the same cause", false};
    Reduced as_command = keep_as_command(traced->tests);

    const Sandbox sandbox(target_for(traced->python), reducing_.sandbox);
    for (const std::string& script : traced->calls)
      if (auto reduced = shrink(sandbox, {script, "repro.py"}, "the binding's calls"))
        return *reduced;
    fmt::print(stderr, "dangle: the binding's calls alone do not show it; reducing your source\n");
    drop_needless_tests(*traced, named);
    as_command = keep_as_command(traced->tests);
    Target unmapped = sandbox.target();
    unmapped.package.clear();
    for (const PastedScript& script :
         scripts_in({.label = "your source", .name = "repro.py", .text = traced->source}, unmapped))
      if (auto reduced = shrink(sandbox, script, "your source")) return *reduced;
    return as_command;
  }

 private:
  double seconds_left() const { return deadline_ - now(); }
  bool has_time() const { return seconds_left() > 0; }

  Tests named_tests() const {
    Tests tests;
    for (const SiteRole& role : kRoles)
      if (const std::optional<Site>& site = original_.failure.sites.*role.site;
          site && !site->test.empty() && std::ranges::count(tests, site->test) == 0)
        tests.push_back(site->test);
    return tests;
  }

  Target target_for(const std::string& python) const {
    return options_.package.empty() ? open_any(python, options_.likely_package)
                                    : open_target(python, options_.package);
  }

  // The id of a process that has reported the same cause; empty if none has.
  std::string process_that_failed(const fs::path& reports) const {
    const fs::path alone = reports / "alone";
    make_folders(alone);
    for (const fs::directory_entry& entry : fs::directory_iterator(reports)) {
      if (entry.path().extension() != ".report") continue;
      std::string pid = entry.path().stem();
      std::error_code absent;
      for (const std::string& name : {pid + ".report", "sanitizer." + pid})
        fs::rename(reports / name, alone / name, absent);
      for (const Failure& failure : take_reports(alone, true))
        if (diagnose(failure).id == original_.id) return pid;
    }
    return "";
  }

  // Runs the command in silence, with these tests or with all.
  std::optional<Traced> trace(const Tests& tests) const {
    if (!has_time()) return std::nullopt;
    fmt::print(stderr, "dangle: running the command again{}\n",
               tests.empty() ? "" : fmt::format(", with {} of its tests", tests.size()));
    const ScratchFolder reports;
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    Launch launch{.argv = options_.command,
                  .environment = stress_environment(options_, reports.path()),
                  .folder = options_.folder,
                  .descriptors = {{0, nothing.get()}, {1, nothing.get()}, {2, nothing.get()}}};
    launch.environment["DANGLE_TRACE"] = "1";
    launch.environment["DANGLE_TRACED"] = original_.package;
    if (!tests.empty())
      write_file(reports.path() / "only-tests", fmt::format("{}", fmt::join(tests, "\n")));
    Process process(launch);
    std::string pid;
    for (bool has_ended = false; pid.empty() && !has_ended && has_time();) {
      has_ended = process.wait(kGlanceSeconds).has_value();
      pid = process_that_failed(reports.path());
    }
    process.stop();
    if (pid.empty()) return std::nullopt;

    Launch reader = own_module("dangle.reduce.from_trace", {});
    reader.argv.insert(reader.argv.end(),
                       {reports.path(), pid, options_.releases_early ? "early" : "never"});
    const Completed done = dangle::run(reader, kReadSeconds, {}, size_t{64} << 20);
    const auto answer = nlohmann::json::parse(done.out, nullptr, false);
    if (!answer.is_object())
      throw Error("the trace could not be read:\n" + harmless(tail_of(done.err, 2000)));
    return Traced{answer.at("python"), answer.at("tests"), answer.at("calls"), answer.at("source")};
  }

  // Delta debugging over the tests that no site names.
  void drop_needless_tests(Traced& traced, const Tests& named) const {
    const auto is_named = [&](const std::string& test) { return std::ranges::count(named, test); };
    Tests others = traced.tests;
    std::erase_if(others, is_named);
    for (size_t size = others.size(); size > 0 && has_time(); size = size == 1 ? 0 : (size + 1) / 2)
      for (size_t at = 0; at < others.size() && has_time();) {
        Tests fewer = others;
        fewer.erase(fewer.begin() + at, fewer.begin() + std::min(at + size, fewer.size()));
        Tests tried = fewer;
        tried.insert(tried.end(), named.begin(), named.end());
        if (std::optional<Traced> again = tried.empty() ? std::nullopt : trace(tried)) {
          traced = std::move(*again);
          others = std::move(fewer);
          keep_as_command(traced.tests);
        } else {
          at += size;
        }
      }
  }

  Reduced keep_as_command(const Tests& tests) const {
    Finding finding = original_;
    if (finding.script.starts_with(kWholeCommandMark)) {
      finding.script = script_that_reruns(options_, tests);
      vouch_for(finding.script);
    }
    on_smaller_(finding);
    return {finding, fmt::format("Not standalone, since {}. It runs {}",
                                 has_time() ? "no script showed it" : "the time ran out",
                                 tests.empty() ? "your whole program"
                                               : fmt::format("{} of your tests", tests.size()))};
  }

  // The original, with the script and the lines of a smaller one.
  Finding with_script_of(const Finding& smaller) const {
    Finding finding = original_;
    finding.failure = smaller.failure;
    for (const SiteRole& role : kRoles)
      if (std::optional<Site>& site = finding.failure.sites.*role.site;
          site && site->file.ends_with("repro.py"))
        site->source = line_of(smaller.script, site->line);
    finding.script = smaller.script;
    finding.detector = smaller.detector;
    finding.plain_run = smaller.plain_run;
    finding.runs = smaller.runs;
    finding.failures = smaller.failures;
    on_smaller_(finding);
    return finding;
  }

  std::optional<Reduced> shrink(const Sandbox& sandbox, const PastedScript& script,
                                std::string_view made_of) const {
    if (!has_time()) return std::nullopt;
    const auto is_alike = [&](const Outcome& it) {
      return it.finding && it.finding->id == original_.id;
    };
    const Outcome outcome = reproduce(sandbox, script, {1, reducing_.pressure.seconds});
    if (!outcome.finding || !is_alike(outcome)) return std::nullopt;
    fmt::print(stderr, "dangle: a script of {} shows it\n", made_of);
    with_script_of(*outcome.finding);
    const Reduction result =
        reduce(sandbox, outcome, reducing_.pressure, seconds_left(), [&](const Reduction& step) {
          with_script_of(step.finding);
          fmt::print(stderr, "  run {}: {} statements, {} bytes\n", step.runs, step.statements,
                     step.finding.script.size());
        });
    // The result's own rate and native frames.
    const Outcome last =
        reproduce(sandbox, {result.finding.script, "repro.py"}, reducing_.pressure);
    return Reduced{
        with_script_of(is_alike(last) ? last.finding.value_or(result.finding) : result.finding),
        fmt::format("Reduced to {} statements of {}{}", result.statements, made_of,
                    result.finished ? "" : ", when the time ran out")};
  }

  const StressOptions& options_;
  const Finding& original_;
  const ReduceOptions& reducing_;
  const std::function<void(const Finding&)>& on_smaller_;
  const double deadline_ = now() + reducing_.seconds;
};

}  // namespace

Reduced reduce_command(const StressOptions& options, const Finding& finding,
                       const ReduceOptions& reducing,
                       const std::function<void(const Finding&)>& on_smaller) {
  return Reducer(options, finding, reducing, on_smaller).run();
}

}  // namespace dangle
