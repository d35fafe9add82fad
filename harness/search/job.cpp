#include "search/job.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <memory>

#include "ownership/advisor.h"
#include "program/mutate.h"
#include "program/teardown.h"
#include "program/text.h"
#include "search/budget.h"
#include "search/coverage.h"
#include "search/sample.h"
#include "search/triage.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t*, size_t));

namespace dangle {
namespace {

constexpr int kKeep = 0, kReject = -1;  // What libFuzzer may do with an input.
constexpr double kPatience = 0.5;
constexpr uint16_t kCommon = 256;  // Hits, past which libFuzzer's schedule ignores a feature.

[[gnu::section("__libfuzzer_extra_counters"),
  gnu::used]] alignas(64) std::array<uint8_t, 1 << 15> extra_counters;

class Job {
 public:
  explicit Job(const JobSetting& setting)
      : setting_(setting),
        ledger_(setting.ledger),
        catalogue_(setting.binding.catalogue),
        minimizer_(setting.binding),
        advisor_(catalogue_, *setting.options.strict,
                 [this](uint64_t cause) { return std::ranges::binary_search(avoided_, cause); }),
        mutator_(catalogue_, advisor_, setting.options.focus),
        random_(setting.options.seed + setting.number),
        sample_(catalogue_, setting.options.record, setting.number),
        cpu_apart_(cpu_seconds()) {
    ++ledger_.started;
  }

  Mutator& mutator() { return mutator_; }

  int run(std::string_view text) {
    share_known_causes();
    const Program program = salvage_program(catalogue_, text);
    // Each of these costs speed, and sees what the others cannot.
    const bool reuse = programs_++ / 32 % 8 == 7 && minimizer_.reusing();
    const double began = now();
    // Measuring repeats a program only while some count drifts, which is rare in a guarded build.
    const RunOptions options{.batched = reuse || exact_programs_.is_spent() || !random_.one_in(32),
                             .avoid = known_causes_.is_spent(),
                             .measure = catalogue_.promises.guarded ||
                                        (!measured_programs_.is_spent() && random_.one_in(16)),
                             .relay = !random_.one_in(64),
                             .counted = static_cast<uint32_t>(program.size())};
    Worker& worker = reuse ? *minimizer_.reusing() : minimizer_.guarded();
    const Program whole = with_teardown(catalogue_, program);
    const RunResult result = worker.run(whole, options, kPatience);

    if (!options.batched) exact_programs_.spend(now() - began);
    if (options.measure) measured_programs_.spend(now() - began);
    if (result.failure) {
      ++crashes_;
      const Finding seen = diagnose(result);
      const bool is_known = triage_.recognise(result, seen);
      const bool at_discovered = static_cast<size_t>(result.step) < program.size() &&
                                 catalogue_.actions[program[result.step].action].discovered;
      if (!is_known && triage_.is_due(result, seen)) investigate(program, result, options);
      if (!options.avoid && is_known) known_causes_.spend(now() - began);
      if (at_discovered) discovered_failures_.spend(now() - began);
      for (const Worker* each : minimizer_.workers()) each->channel().coverage = {};
    } else {
      take_coverage(worker.channel().coverage);
      for (size_t at = 0; at < std::min(program.size(), whole.size()); ++at)
        advisor_.learn(program[at], worker.channel().trace.outcomes[at]);
      if (!worker.channel().trace.exiting) sample_.offer(whole, worker.channel().trace);
      if (is_slow(catalogue_, program)) slow_programs_.spend(now() - began);
    }
    advisor_.allows_slow = !slow_programs_.is_spent();
    advisor_.allows_discovered = mutator_.may_sweep = !discovered_failures_.is_spent();
    if (began - published_ > 0.5) publish();
    // A program that exits costs a fork each time, and its coverage is lost with the process.
    return result.failure || worker.channel().trace.exiting ? kReject : kKeep;
  }

  void publish() {
    published_ = now();
    JobFigures& figures = ledger_.jobs[setting_.number];
    figures.programs = programs_;
    figures.crashes = crashes_;
    figures.total_cpu_seconds = cpu_seconds();
    figures.cpu_seconds = figures.total_cpu_seconds - cpu_apart_;
    figures.memory_bytes = usage_of(getpid()).resident_bytes;
    Tally tally{};
    for (const Worker* worker : minimizer_.workers()) {
      add_tally(tally, worker->channel().tally);
      figures.memory_bytes += worker->usage().resident_bytes;
    }
    figures.tally = tally;
    for (const std::string& why : minimizer_.guarded().degradations())
      figures.degradation.assign(why);
  }

 private:
  double cpu_seconds() {
    const Usage own = usage_of(getpid());
    double seconds = own.own_seconds + own.children_seconds;
    for (const Worker* worker : minimizer_.workers()) seconds += worker->usage().own_seconds;
    return seconds;
  }

  void share_known_causes() {
    if (generation_ == ledger_.generation()) return;
    generation_ = ledger_.generation();
    avoided_ = ledger_.avoided();
    minimizer_.avoid(avoided_);
  }

  // Counts are flattened: more of the same is a longer program, not a better one. libFuzzer pays
  // for every counter in every run, so it gets them closely numbered, and only while they are rare.
  void take_coverage(Coverage& coverage) {
    take_counters(coverage, [&](size_t counter) {
      Feature& feature = features_[counter];
      if (feature.hits == kCommon) return;
      if (feature.hits++ == 0) feature.number = ++numbered_ % extra_counters.size();
      if (setting_.options.feedback) extra_counters[feature.number] = 1;
      if (!ledger_.covered[counter] && !ledger_.covered[counter].exchange(true)) ++ledger_.coverage;
    });
    extra_counters[0] = 1;  // libFuzzer gives up on a target that shows no coverage at all.
  }

  void investigate(const Program& program, const RunResult& result, const RunOptions& options) {
    const double began = now(), cpu_before = cpu_seconds();
    triage_.investigate(program, result, options);
    for (Budget* budget : {&known_causes_, &slow_programs_, &exact_programs_, &measured_programs_})
      budget->leave_out(now() - began);
    cpu_apart_ += cpu_seconds() - cpu_before;
  }

  const JobSetting& setting_;
  Ledger& ledger_;
  const Catalogue& catalogue_;
  Minimizer minimizer_;
  Triage triage_{setting_, minimizer_};
  ModelAdvisor advisor_;
  Mutator mutator_;
  Random random_;
  ProgramSample sample_;

  struct Feature {
    uint16_t hits, number;
  };
  std::vector<Feature> features_ = std::vector<Feature>(sizeof(Coverage));  // By counter.
  size_t numbered_ = 0;

  std::vector<uint64_t> avoided_;
  uint64_t generation_ = 0, programs_ = 0, crashes_ = 0;
  double cpu_apart_;  // Start-up and triage.
  double published_ = 0;
  Budget known_causes_{0.1};  // A new bug may need the same steps as a known one.
  Budget slow_programs_{0.1};
  Budget exact_programs_{0.04}, measured_programs_{0.04};
  // A build can have hundreds of unchecked arguments, which must not crowd out the search.
  Budget discovered_failures_{0.3};
};

// libFuzzer's callbacks have no argument to carry these.
std::unique_ptr<Job> job;
Ledger* ledger = nullptr;

[[noreturn]] void end_job(int status) {
  job.reset();
  _exit(status);
}

[[noreturn]] void give_up(const std::exception& error) {
  if (!ledger->stop.exchange(true)) ledger->error.assign(error.what());
  end_job(2);
}

int run_input(const uint8_t* data, size_t size) {
  try {
    if (!ledger->stop) return job->run(as_text(data, size));
    job->publish();
  } catch (const std::exception& error) {
    give_up(error);
  }
  end_job(0);
}

}  // namespace

void run_job(const JobSetting& setting) {
  ledger = &setting.ledger;
  try {
    job = std::make_unique<Job>(setting);
  } catch (const std::exception& error) {
    give_up(error);
  }
  const CampaignOptions& options = setting.options;
  const uint64_t seed = scramble(options.seed + scramble(setting.number + 1)) % INT32_MAX + 1;
  std::vector<std::string> flags = {
      "dangle",
      fmt::format("-seed={}", seed),
      "-max_len=8192",
      "-len_control=0",
      "-timeout=0",
      "-rss_limit_mb=0",
      "-verbosity=0",
      "-reload=10",
      "-reduce_inputs=0",
      "-entropic_scale_per_exec_time=1",
      "-handle_int=0",
      "-handle_term=0",
      "-handle_xfsz=0",
      fmt::format("-artifact_prefix={}/", setting.new_inputs.parent_path().string()),
      setting.new_inputs,
      fs::absolute(options.out / "corpus")};
  for (const fs::path& folder : options.seed_folders) flags.push_back(fs::absolute(folder));
  std::vector<char*> pointers;
  pointers.reserve(flags.size());
  for (std::string& flag : flags) pointers.push_back(flag.data());
  int count = static_cast<int>(pointers.size());
  char** arguments = pointers.data();
  const fs::path log = setting.new_inputs.parent_path() / fmt::format("job-{}.log", setting.number);
  dup2(Descriptor(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666)).get(), STDERR_FILENO);
  LLVMFuzzerRunDriver(&count, &arguments, run_input);
  end_job(2);
}

}  // namespace dangle

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return dangle::job->mutator().mutate_text(dangle::as_text(data, size), {}, {data, max_size},
                                            seed);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  return dangle::job->mutator().mutate_text(dangle::as_text(first, first_size),
                                            dangle::as_text(second, second_size), {out, max_size},
                                            seed);
}
