#include "search/campaign.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <map>
#include <set>
#include <thread>

#include "search/corpus.h"
#include "search/coverage.h"
#include "search/groups.h"
#include "search/interrupt.h"
#include "search/job.h"
#include "search/recheck.h"
#include "search/status_line.h"
#include "search/work_folder.h"
#include "support/shared.h"
#include "support/usage.h"

namespace dangle {
namespace {

constexpr double kCheckpointSeconds = 3;
// Of --time, in CPU-seconds. It is start-up, and so comes on top.
constexpr double kExplorationShare = 0.25, kShortestExploration = 2, kLongestExploration = 90;
constexpr double kExplorationShareBesideProfile = 0.1;  // Its written actions cover much already.
constexpr size_t kMaxSamples = 1000;

// The others stay in the catalogue, since the teardown and stored programs use them.
void draw_only(Catalogue& catalogue, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  const auto fits = [](const std::string& pattern, const Action& action) {
    return fnmatch(pattern.c_str(), action.name.c_str(), 0) == 0;
  };
  for (const std::string& pattern : patterns)
    if (std::ranges::none_of(catalogue.actions, [&](auto& each) { return fits(pattern, each); }))
      throw Error(fmt::format("--only '{}' matches the name of no action", one_line(pattern)));
  for (Action& action : catalogue.actions)
    if (std::ranges::none_of(patterns, [&](auto& each) { return fits(each, action); }))
      action.weight = 0;
  // The sweeps and their examples would bring in other actions.
  catalogue.specimens.clear();
  for (Action& action : catalogue.actions) action.example = kNoExample;
  if (std::ranges::none_of(catalogue.actions, [](const Action& action) {
        return action.enabled() && action.weight > 0 &&
               std::ranges::none_of(action.params, &Param::is_handle);
      }))
    throw Error("no program can start with the actions of --only; add one that takes no handle");
}

// Such a campaign would pass, having checked nothing.
void refuse_if_idle(const Catalogue& catalogue, const CampaignOptions& options) {
  if (catalogue.technology.empty() && options.action_files.empty())
    throw Error(fmt::format("{} imports no extension module; give --package one that does",
                            options.target.package));
  if (std::ranges::none_of(catalogue.actions, [](const Action& action) {
        return action.enabled() && action.role == Role::kCall && action.probe == Probe::kNone &&
               std::ranges::none_of(action.params, &Param::is_handle);
      }))
    throw Error(fmt::format("no action can make a first call of {}; {}", options.target.package,
                            options.discover && options.only.empty()
                                ? "use dangle record on a program that uses it, or give --actions"
                                : "give --actions, or leave out --no-discovery and --only"));
}

// The forked jobs. None outlives this object, or this process.
class Jobs {
 public:
  Jobs() = default;
  ~Jobs() { kill_all(); }
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;

  void start(const JobSetting& setting) {
    std::fflush(nullptr);
    const pid_t parent = getpid(), pid = fork();
    if (pid < 0) throw Error(fmt::format("cannot start a job: {}", std::strerror(errno)));
    if (pid > 0) return running_.push_back(pid);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    setpgid(0, 0);  // Ctrl-C is the supervisor's to handle.
    run_job(setting);
  }

  // Whether any still runs.
  bool poll() {
    std::erase_if(running_, [&](pid_t pid) {
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) != pid) return false;
      one_failed_ = one_failed_ || status != 0;
      return true;
    });
    return !running_.empty();
  }

  void kill_all() {
    for (const pid_t pid : std::exchange(running_, {})) {
      kill(pid, SIGKILL);
      waitpid(pid, nullptr, 0);
    }
  }

  bool one_failed() const { return one_failed_; }

 private:
  std::vector<pid_t> running_;
  bool one_failed_ = false;
};

class Campaign {
 public:
  explicit Campaign(const CampaignOptions& options)
      : options_(options),
        work_(options.out),
        new_inputs_(work_.new_programs()),
        earlier_(load_summary(options.out).value_or(Summary{})) {
    if (!earlier_.package.empty() && earlier_.package != options.target.package)
      throw Error(fmt::format("{} holds results for {}; give {} another --out",
                              options.out.string(), earlier_.package, options.target.package));
    for (const fs::path& folder : {options.out / "corpus", options.out / "findings", new_inputs_})
      make_folders(folder);
    binding_ = probe_binding(options.target, options.action_files, discovery());
    refuse_if_idle(binding_.catalogue, options);
    draw_only(binding_.catalogue, options.only);
    options_.strict = options.strict.value_or(binding_.catalogue.promises.guarded);
    introduce();
    for (Finding& finding : recheck(options_, known_, InterruptTrap::interrupted))
      take_over(std::move(finding));
  }

  void run() {
    helpers_seconds_ += usage_of(getpid()).children_seconds;
    Jobs jobs;
    began_ = checkpointed_ = now();
    for (size_t number = 0; number < options_.jobs && !InterruptTrap::interrupted(); ++number)
      jobs.start(
          {options_, binding_, *ledger_, known_, number, new_inputs_, began_ - earlier_.seconds});
    while (jobs.poll()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      if (ledger_->started == 0) began_ = now();
      const bool is_over = options_.seconds > 0 && now() - began_ >= options_.seconds &&
                           total(&JobFigures::programs) > 0;
      if (is_over || jobs.one_failed() || InterruptTrap::interrupted()) ledger_->stop = true;
      if (InterruptTrap::insistent()) jobs.kill_all();
      pick_up_findings();
      show_status();
      if (now() - checkpointed_ >= kCheckpointSeconds) checkpoint();
    }
    pick_up_findings();
    checkpoint();
    if (ledger_->error.size > 0) throw Error(std::string(ledger_->error.view()));
    if (jobs.one_failed()) throw Error("a job ended unexpectedly: " + job_logs());
  }

 private:
  struct Tracked {
    Finding finding;
    uint64_t hits_at_start;
    bool has_grown = false;
  };

  Discovery discovery() const {
    const double time =
        options_.seconds > 0 ? options_.seconds : kLongestExploration / kExplorationShare;
    const bool has_profile = options_.target.profiles.names.size() > 1;
    const double share = has_profile ? kExplorationShareBesideProfile : kExplorationShare;
    Discovery wanted{options_.discover,
                     options_.only.empty()
                         ? std::clamp(time * share, kShortestExploration, kLongestExploration)
                         : 0};
    wanted.recordings = recordings_in(options_.out);
    if (options_.baseline && options_.discover)
      wanted.baseline_api =
          probe_binding(*options_.baseline, options_.action_files, {}).catalogue.api;
    if (wanted.is_on && wanted.explore_seconds > 0)
      fmt::print(stderr, "Exploring {}{}\n", options_.target.package, options_.target.confinement);
    return wanted;
  }

  void introduce() const {
    for (const std::string& note : binding_.catalogue.notes)
      fmt::print(stderr, "  {}\n", one_line(note));
    const auto& actions = binding_.catalogue.actions;
    const auto off = std::ranges::count(actions, false, &Action::enabled);
    fmt::print(
        stderr, "Fuzzing {} on Python {} under {}: {} actions, {} of them discovered{}; seed {}\n",
        options_.target.package, options_.target.python_version,
        options_.target.asan_runtime.empty() ? "the fence" : "ASan", actions.size() - off,
        std::ranges::count(actions, true, &Action::discovered),
        off ? fmt::format(", {} more switched off (see dangle doctor)", off) : "", options_.seed);
  }

  void take_over(Finding finding) {
    if (finding.status == Status::kFixed || finding.status == Status::kCannotRun) return;
    if (Ledger::Entry* entry = ledger_->claim(finding.cause)) {
      if (may_take_members(finding))
        entry->group = Groups(binding_.catalogue).of(*finding.diagnosis);
      // With a baseline, each member has to be compared by a script of its own.
      for (const std::string& member : finding.also_in)
        if (Ledger::Entry* listed =
                options_.baseline && finding.known.empty() ? nullptr : ledger_->claim(member))
          ledger_->settle(*listed, Ledger::State::kMember, entry);
      ledger_->settle(*entry, Ledger::State::kFound);
      const uint64_t hits = finding.hits;
      tracked_[entry] = {std::move(finding), hits};
    }
  }

  void pick_up_findings() {
    if (std::exchange(generation_, ledger_->generation()) == generation_) return;
    for (Ledger::Entry& entry : ledger_->entries()) {
      if (entry.state != Ledger::State::kFound || tracked_.contains(&entry)) continue;
      const Finding finding = load_finding(options_.out / "findings" / entry.id.view());
      const bool is_bug = finding.verdict == Verdict::kBug && finding.known.empty() &&
                          finding.status != Status::kInBaseline;
      status_.announce(
          is_bug ? Style::kRed : Style::kYellow,
          fmt::format("{:6}", !finding.known.empty()                  ? "known"
                              : finding.status == Status::kInBaseline ? "old"
                                                                      : name_of(finding.verdict)),
          finding.title);
      tracked_[&entry] = {finding, finding.hits - 1};
    }
  }

  uint64_t total(uint64_t JobFigures::* figure) const {
    uint64_t sum = 0;
    for (size_t number = 0; number < options_.jobs; ++number) sum += ledger_->jobs[number].*figure;
    return sum;
  }

  void show_status() {
    const double elapsed = now() - began_;
    std::string time = clock_text(elapsed) + " so far";
    if (options_.seconds > 0) time = clock_text(options_.seconds - elapsed) + " left";
    if (ledger_->stop) time = "finishing";
    const uint64_t programs = total(&JobFigures::programs);
    const uint64_t probes = ledger_->probes, done = ledger_->probes_done;
    status_.update(
        fmt::format("{} | {} programs, {:.0f}/s | {}coverage {} | {} findings", time, programs,
                    programs / std::max(elapsed, 1.0),
                    done < probes ? fmt::format("sweeps {}% | ", 100 * done / probes) : "",
                    ledger_->coverage.load(), tracked_.size()));
  }

  void add_sample(const Summary& summary) {
    std::vector<Sample>& timeline = earlier_.timeline;
    // The last sample is the present one; those before it grow sparser as the campaign goes on.
    if (timeline.size() > 2 && timeline.back().seconds - timeline[timeline.size() - 2].seconds <
                                   summary.seconds / kMaxSamples)
      timeline.pop_back();
    timeline.push_back({summary.seconds, summary.programs, ledger_->coverage, tracked_.size(),
                        total(&JobFigures::memory_bytes)});
    if (timeline.size() <= kMaxSamples) return;
    size_t position = 0;
    std::erase_if(timeline, [&](const Sample&) { return position++ % 2 == 1; });
  }

  void checkpoint() {
    publish_inputs(new_inputs_, options_.out / "corpus");
    for (Ledger::Entry& entry : ledger_->entries()) {
      const auto head = tracked_.find(&ledger_->entries()[entry.other]);
      if (entry.state != Ledger::State::kMember || head == tracked_.end()) continue;
      std::vector<std::string>& members = head->second.finding.also_in;
      if (std::ranges::count(members, entry.cause.view()) > 0) continue;
      members.emplace_back(entry.cause.view());
      std::ranges::sort(members);
      head->second.has_grown = true;
    }
    for (auto& [entry, tracked] : tracked_) {
      const uint64_t hits = tracked.hits_at_start + entry->hits;
      const bool has_grown = std::exchange(tracked.has_grown, false);
      if (std::exchange(tracked.finding.hits, hits) != hits || has_grown)
        save_finding(options_.out, tracked.finding);
    }
    Summary summary = earlier_;
    summary.unchecked.clear();
    summary.python = options_.target.python;
    summary.package = options_.target.package;
    summary.contract = *options_.strict ? "strict" : "upstream";
    summary.probes = ledger_->probes;
    summary.probes_done = ledger_->probes_done;
    summary.fail_on = options_.fail_on;
    summary.total_cpu_seconds += usage_of(getpid()).own_seconds - cpu_before_ + helpers_seconds_;
    summary.seconds += now() - began_;
    summary.programs += total(&JobFigures::programs);
    summary.crashes += total(&JobFigures::crashes);
    Tally tally{};
    for (size_t number = 0; number < options_.jobs; ++number) {
      summary.cpu_seconds += ledger_->jobs[number].cpu_seconds;
      summary.total_cpu_seconds += ledger_->jobs[number].total_cpu_seconds;
      add_tally(tally, ledger_->jobs[number].tally);
      const std::string why(ledger_->jobs[number].degradation.view());
      if (!why.empty() && degradations_.insert(why).second)
        status_.announce(Style::kYellow, "The fence ran degraded:", why);
    }
    add_to_summary(summary, binding_.catalogue, tally);
    add_sample(summary);
    summary.timeline = earlier_.timeline;
    summary.findings = finding_ids(options_.out);
    save_summary(options_.out, summary);
    checkpointed_ = now();
  }

  std::string job_logs() const {
    std::string logs;
    for (const fs::directory_entry& entry : fs::directory_iterator(work_.path()))
      if (entry.path().extension() == ".log") logs += read_file(entry.path());
    return harmless(tail_of(logs, 3000));
  }

  CampaignOptions options_;
  KnownBugs known_{options_.known};
  const InterruptTrap trap_;
  const WorkFolder work_;
  const fs::path new_inputs_;
  Summary earlier_;  // From runs before this one; its timeline goes on.
  Binding binding_;
  Shared<Ledger> ledger_;
  std::map<Ledger::Entry*, Tracked> tracked_;
  std::set<std::string> degradations_;
  StatusLine status_;
  uint64_t generation_ = 0;
  const double cpu_before_ = usage_of(getpid()).own_seconds;
  double helpers_seconds_ = -usage_of(getpid()).children_seconds;  // The probe and the replays.
  double began_ = 0, checkpointed_ = 0;
};

}  // namespace

std::vector<Finding> run_campaign(const CampaignOptions& options) {
  if (options.jobs < 1 || options.jobs > kMaxJobs)
    throw Error(fmt::format("--jobs must be from 1 to {}", kMaxJobs));
  Campaign(options).run();
  return load_findings(options.out);
}

}  // namespace dangle
