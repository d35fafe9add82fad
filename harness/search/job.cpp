#include "search/job.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <memory>

#include "ownership/advisor.h"
#include "program/mutate.h"
#include "program/text.h"
#include "search/budget.h"
#include "search/call_costs.h"
#include "search/coverage.h"
#include "search/prober.h"
#include "search/runner.h"
#include "search/sample.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t*, size_t));

namespace dangle {
namespace {

constexpr int kKeep = 0, kReject = -1;  // What libFuzzer may do with an input.
constexpr double kPublishSeconds = 0.5;
constexpr double kColdForkSeconds = 0.1;  // What the programs after an exit lose to cold caches.
constexpr uint16_t kCommon = 32;          // Hits, past which libFuzzer is not told of a feature.

[[gnu::section("__libfuzzer_extra_counters"),
  gnu::used]] alignas(64) std::array<uint8_t, 1 << 15> extra_counters;

class Job {
 public:
  explicit Job(const JobSetting& setting)
      : setting_(setting),
        ledger_(setting.ledger),
        catalogue_(setting.binding.catalogue),
        runner_(setting),
        advisor_(
            catalogue_, *setting.options.strict,
            [this](uint64_t suspect) { return std::ranges::binary_search(avoided_, suspect); }),
        mutator_(catalogue_, advisor_, setting.options.focus),
        prober_(setting, mutator_.repertoire(), runner_, [this] { keep_in_touch(); }),
        random_(setting.options.seed + setting.number),
        sample_(catalogue_, setting.options.record, setting.number),
        start_up_seconds_(runner_.cpu_seconds()) {
    // Without a model, a costly call may be the only way to an object.
    if (minimizer_.reusing())
      advisor_.is_too_costly = [this](const Step& step) {
        return !allows_costly_ && costs_.is_costly(step);
      };
    ++ledger_.started;
  }

  Mutator& mutator() { return mutator_; }

  // libFuzzer owns the loop, so all else that a job does is done between two of its inputs.
  int run(std::string_view text) {
    const double triage_before = runner_.triage_seconds();
    prober_.sweep();
    prober_.walk(random_, known_causes_);
    runner_.catch_up(prober_.is_sweeping_own_code());
    leave_out(runner_.triage_seconds() - triage_before);
    share_known_causes();
    return ledger_.stop ? kReject : run_input(salvage_program(catalogue_, text));
  }

  void sweep_to_the_end() {
    while (prober_.run_next_probe()) runner_.catch_up(/*has_sweeps=*/true);
    runner_.catch_up_with_all();
  }

  void finish() {
    if (ledger_.error.size == 0) runner_.finish();
    publish();
  }

  void publish() {
    published_ = now();
    JobFigures& figures = ledger_.jobs[setting_.number];
    figures.programs = runner_.programs();
    figures.crashes = runner_.crashes();
    figures.total_cpu_seconds = runner_.cpu_seconds();
    figures.cpu_seconds =
        figures.total_cpu_seconds - start_up_seconds_ - runner_.triage_cpu_seconds();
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
  void keep_in_touch() {
    if (now() - published_ > kPublishSeconds) publish();
    share_known_causes();
  }

  void leave_out(double triage_seconds) {
    for (Budget* budget : {&known_causes_, &slow_programs_, &costly_programs_, &exact_programs_,
                           &measured_programs_})
      budget->leave_out(triage_seconds);
  }

  int run_input(const Program& program) {
    // Each of these costs speed, and sees what the others cannot.
    const bool reuse = inputs_++ / 32 % 8 == 7 && minimizer_.reusing();
    const double began = now(), triage_before = runner_.triage_seconds();
    const bool measure = !measured_programs_.is_spent() && random_.one_in(16);
    const RunOptions options{.batched = reuse || exact_programs_.is_spent() || !random_.one_in(32),
                             .page_for_each = !minimizer_.reusing(),
                             .avoid = known_causes_.is_spent(),
                             .measure = measure,
                             // It is promised that nothing drifts, so each call is held to that.
                             .measure_new = catalogue_.promises.guarded,
                             .relay = !measure && !random_.one_in(64),
                             .counted = static_cast<uint32_t>(program.size())};
    Worker& worker = reuse ? *minimizer_.reusing() : minimizer_.guarded();
    const RunResult result = runner_.run(worker, program, options);
    const double triage = runner_.triage_seconds() - triage_before,
                 seconds = now() - began - triage;
    leave_out(triage);
    if (!options.batched) exact_programs_.spend(seconds);
    if (options.measure) measured_programs_.spend(seconds);
    if (result.failure) {
      const bool at_discovered = static_cast<size_t>(result.step) < program.size() &&
                                 catalogue_.actions[program[result.step].action].discovered;
      if (!options.avoid) known_causes_.spend(seconds);
      if (at_discovered && minimizer_.reusing()) discovered_failures_.spend(seconds + triage);
      for (const Worker* each : minimizer_.workers()) each->channel().coverage = {};
    } else {
      take_coverage(worker.channel().coverage);
      // Under the exact fence, every call takes long.
      const bool is_costly = learn(program, result, worker.channel().trace, options.batched);
      if (!worker.channel().trace.exiting) sample_.offer(program, worker.channel().trace);
      if (is_slow(catalogue_, program))
        slow_programs_.spend(seconds + (worker.channel().trace.exiting ? kColdForkSeconds : 0));
      else if (is_costly)
        costly_programs_.spend(seconds);
    }
    allows_costly_ = !costly_programs_.is_spent();
    advisor_.allows_slow = mutator_.may_be_slow = !slow_programs_.is_spent();
    advisor_.allows_discovered = mutator_.may_sweep = !discovered_failures_.is_spent();
    if (began - published_ > kPublishSeconds) publish();
    // A program that exits costs a fork each time, and its coverage is lost with the process.
    return result.failure || worker.channel().trace.exiting ? kReject : kKeep;
  }

  // Whether the program made a costly call.
  bool learn(const Program& program, const RunResult& result, const Trace& trace, bool is_timed) {
    bool is_costly = false;
    for (size_t at = 0; at < std::min(program.size(), result.outcomes.size()); ++at) {
      const StepState outcome = result.outcomes[at];
      advisor_.learn(program[at], outcome);
      if (!is_timed || (outcome != StepState::kReturned && outcome != StepState::kRaised)) continue;
      costs_.learn(program[at], trace.seconds[at]);
      is_costly = is_costly || costs_.is_costly(program[at]);
    }
    return is_costly;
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

  const JobSetting& setting_;
  Ledger& ledger_;
  const Catalogue& catalogue_;
  Runner runner_;
  Minimizer& minimizer_ = runner_.minimizer();
  ModelAdvisor advisor_;
  Mutator mutator_;
  Prober prober_;
  Random random_;
  ProgramSample sample_;
  CallCosts costs_{catalogue_};
  bool allows_costly_ = true;

  struct Feature {
    uint16_t hits, number;
  };
  std::vector<Feature> features_ = std::vector<Feature>(sizeof(Coverage));  // By counter.
  size_t numbered_ = 0;

  std::vector<uint64_t> avoided_;
  uint64_t generation_ = 0, inputs_ = 0;
  double start_up_seconds_;
  double published_ = 0;
  Budget known_causes_{0.1};  // A new bug may need the same steps as a known one.
  Budget slow_programs_{0.1}, costly_programs_{0.15};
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
    job->finish();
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
    if (setting.options.sweeps_only) {
      job->sweep_to_the_end();
      job->finish();
      end_job(0);
    }
  } catch (const std::exception& error) {
    give_up(error);
  }
  const CampaignOptions& options = setting.options;
  const uint64_t seed = scramble(options.seed + scramble(setting.number + 1)) % INT32_MAX + 1;
  std::vector<std::string> flags = {
      "dangle", fmt::format("-seed={}", seed), "-max_len=8192", "-len_control=0", "-timeout=0",
      "-rss_limit_mb=0", "-verbosity=0", "-reload=10", "-reduce_inputs=0",
      // No feature gets past this, since to retire one libFuzzer goes through all the others.
      fmt::format("-entropic_feature_frequency_threshold={}", kCommon),
      "-entropic_scale_per_exec_time=1", "-handle_int=0", "-handle_term=0", "-handle_xfsz=0",
      fmt::format("-artifact_prefix={}/", setting.new_inputs.parent_path().string()),
      setting.new_inputs, fs::absolute(options.out / "corpus")};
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
