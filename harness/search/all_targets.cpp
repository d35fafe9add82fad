#include "search/all_targets.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cmath>
#include <list>

#include "diagnose/replay.h"
#include "findings/summary.h"
#include "search/corpus.h"
#include "search/interrupt.h"
#include "search/status_line.h"
#include "search/work_folder.h"
#include "support/error.h"
#include "support/usage.h"
#include "targets/fuzz_target.h"

namespace dangle {
namespace {

constexpr double kLongestTurn = 600;
constexpr double kGraceSeconds = 120;  // To start, and to finish the last input.

// One turn of one executable.
class Turn {
 public:
  Turn(const CampaignOptions& options, fs::path executable)
      : options_(options),
        executable_(std::move(executable)),
        name_(executable_.filename()),
        work_(options.out),
        corpus_(fs::absolute(options.out) / "target-corpus" / name_) {
    for (const fs::path& folder : {corpus_, inputs(), artifacts()}) make_folders(folder);
  }

  // A crash ends libFuzzer, so it is started again until the time is up.
  void run(double seconds) {
    const double end = now() + seconds;
    for (uint64_t round = 0; now() + 1 < end && !InterruptTrap::interrupted(); ++round) {
      const bool all_passed = fuzz_until(end, round);
      publish_inputs(inputs(), corpus_, /*finished=*/true);
      if (!triage_artifacts() && !all_passed)
        throw Error(fmt::format("{} failed and left no input:\n{}", name_, log_tail()));
    }
  }

 private:
  fs::path inputs() const { return work_.path() / "inputs"; }
  fs::path artifacts() const { return work_.path() / "artifacts"; }
  fs::path log() const { return work_.path() / "log"; }

  std::string log_tail() const {
    const std::string text = read_file(log(), SIZE_MAX);
    return harmless(tail_of(text, 2000));
  }

  Launch launch(double seconds, uint64_t seed) const {
    Launch launch{{executable_, fmt::format("-max_total_time={:.0f}", std::ceil(seconds)),
                   fmt::format("-seed={}", seed % INT32_MAX + 1), "-timeout=60",
                   "-rss_limit_mb=2560", "-close_fd_mask=1", "-verbosity=0",
                   fmt::format("-artifact_prefix={}/", artifacts().string()),
                   fmt::format("-dict={}.dict", executable_.string()), inputs(), corpus_}};
    if (const fs::path seeds = executable_.string() + "_seeds"; fs::is_directory(seeds))
      launch.argv.push_back(seeds);
    return launch;
  }

  bool fuzz_until(double end, uint64_t round) {
    const Descriptor sink(
        open(log().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
    std::list<Process> processes;
    for (uint64_t job = 0; job < options_.jobs; ++job) {
      Launch each = launch(end - now(), options_.seed + round * options_.jobs + job);
      each.descriptors = {{STDOUT_FILENO, sink.get()}, {STDERR_FILENO, sink.get()}};
      processes.emplace_back(each);
    }
    bool all_passed = true;
    while (!processes.empty() && all_passed && !InterruptTrap::interrupted() &&
           now() < end + kGraceSeconds) {
      processes.remove_if([&](Process& process) {
        const std::optional<int> status = process.wait(0.05);
        all_passed = all_passed && status.value_or(0) == 0;
        return status.has_value();
      });
      if (lseek(sink.get(), 0, SEEK_END) > (64 << 20)) std::ignore = ftruncate(sink.get(), 0);
      status_.update(fmt::format("{} | {} left of its turn", name_, clock_text(end - now())));
    }
    return all_passed;
  }

  // A program gets the script and the id that the campaign would give it.
  std::optional<Finding> examine(const std::string& input) const {
    if (is_program(input) && name_ != "program_fuzzer") {
      try {
        if (std::optional<Finding> finding = replay_program(options_.target, input)) return finding;
      } catch (const Error& error) {
        fmt::print(stderr, "{}; keeping the input as it is\n", one_line(error.what()));
      }
    }
    return run_fuzz_target(executable_, input, 60);
  }

  // Whether there were any.
  bool triage_artifacts() {
    const std::vector<fs::path> files(fs::directory_iterator(artifacts()), {});
    for (const fs::path& file : files) {
      const std::string input = read_file(file);
      fs::remove(file);
      if (file.filename().string().starts_with("slow-unit")) continue;
      if (std::optional<Finding> finding = examine(input)) {
        record(std::move(*finding));
      } else {
        make_folders(options_.out / "unconfirmed");
        write_file(options_.out / "unconfirmed" / (name_ + "-" + file.filename().string()), input);
      }
    }
    return !files.empty();
  }

  void record(Finding finding) {
    std::optional<Summary> summary = load_summary(options_.out);
    if (std::optional<Finding> earlier = stored_finding(options_.out, finding.id)) {
      finding = std::move(*earlier);
      ++finding.hits;
      if (finding.status == Status::kFixed) finding.status = Status::kBackAgain;
    } else {
      finding.found_at = summary ? summary->seconds : 0;
      status_.announce(Style::kRed, name_of(finding.verdict), finding.title);
    }
    std::vector found = {std::move(finding)};
    mark_known(found, options_.known);
    save_finding(options_.out, found[0]);
    if (!summary) return;
    summary->findings = finding_ids(options_.out);
    save_summary(options_.out, *summary);
  }

  const CampaignOptions& options_;
  fs::path executable_;
  std::string name_;
  WorkFolder work_;
  fs::path corpus_;
  StatusLine status_;
};

}  // namespace

void run_all_targets(const CampaignOptions& options) {
  const std::vector<fs::path> targets = fuzz_targets();
  if (targets.empty() || options.target.package != DANGLE_FUZZED_PACKAGE)
    throw Error(
        "--all-targets runs the executables that test safe_mlir and dangle, which only a checkout "
        "has; run ci/fuzz --all-targets there");
  const auto turns = static_cast<double>(targets.size() + 1);
  const double rounds = std::ceil(options.seconds / turns / kLongestTurn);
  const InterruptTrap trap;
  CampaignOptions turn = options;
  turn.seconds =
      options.seconds > 0 ? std::max(2.0, options.seconds / turns / rounds) : kLongestTurn;
  for (int round = 0; (options.seconds == 0 || round < rounds) && !trap.interrupted(); ++round) {
    run_campaign(turn);
    for (const fs::path& target : targets) {
      if (trap.interrupted()) break;
      fmt::print(stderr, "Running {}\n", target.filename().string());
      Turn(turn, target).run(turn.seconds);
    }
    turn.seed += 1000003;
  }
}

}  // namespace dangle
