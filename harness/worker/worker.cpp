#include "worker/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <csignal>
#include <fstream>

#include "support/terminal.h"

namespace dangle {
namespace {

constexpr const char* kCatalogueFile = "catalogue.json";
constexpr double kServerSeconds = 300;
constexpr double kShortestTick = 0.01, kLongestTick = 0.05, kLastWordsSeconds = 2;
constexpr int kHangSignal = SIGSTKFLT;   // As in fence/deadline.h.
constexpr double kSleepingPatience = 2;  // Times the patience, for a worker that is blocked.
constexpr double kWaitingPatience = 20;  // And for one that another process keeps waiting.
constexpr double kAsanPatience = 4;
constexpr uint64_t kMemoryLimit = uint64_t{3} << 30;
constexpr uint64_t kRunsPerFork = 4000;  // Bounds what a leaky binding can accumulate.
constexpr size_t kMostLogged = 16 << 10;

// A deadlock sleeps on a futex instead.
bool waits_for_another_process(pid_t process) {
  std::string function;
  std::ifstream(fmt::format("/proc/{}/wchan", process)) >> function;
  return std::ranges::any_of(
      std::array{"poll", "pipe", "unix_stream", "sock", "do_wait"},
      [&](const char* word) { return function.find(word) != function.npos; });
}

}  // namespace

Worker::Worker(const Binding& binding, Memory memory)
    : binding_(binding), memory_(memory), log_(memfd_create("log", MFD_CLOEXEC)) {
  write_file(scratch_.path() / kCatalogueFile, binding.json);
  fcntl(log_.get(), F_SETFL, O_APPEND);
  start_server("warm");
}

// What warms a server up calls the binding, and so can meet a bug. The search must meet it instead.
pid_t Worker::await_server() {
  try {
    return expect(Reply::kReady).value;
  } catch (const Error&) {
    take_reports(scratch_.path() / "reports", false);
    start_server("cold");
    return expect(Reply::kReady).value;
  }
}

void Worker::start_server(const char* manner) {
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  Pipe spawn, run, reply;
  Launch launch{
      inside_command(binding_.target, {"server", scratch_.path() / kCatalogueFile, manner})};
  launch.folder = scratch_.path();
  launch.descriptors = {
      {STDIN_FILENO, nowhere.get()},        {STDOUT_FILENO, nowhere.get()},
      {STDERR_FILENO, log_.get()},          {kChannelMemory, channel_.descriptor()},
      {kSpawnRequests, spawn.reader.get()}, {kRunRequests, run.reader.get()},
      {kReplies, reply.writer.get()}};
  // Stacks come from the script later, and a program frees far less than this quarantine holds.
  launch.environment["ASAN_OPTIONS"] +=
      ":malloc_context_size=0:quarantine_size_mb=16:thread_local_quarantine_size_kb=256";
  arm_worker(launch.environment, binding_.target, memory_, scratch_.path() / "reports");
  launch.environment["PYTHONHASHSEED"] = "0";
  spare_idle_threads(launch.environment);
  spare_stacks(launch.environment);
  binding_.target.confine(launch, scratch_.path(), true);
  server_.emplace(launch);
  spawn_requests_ = std::move(spawn.writer);
  run_requests_ = std::move(run.writer);
  replies_ = std::move(reply.reader);
}

std::string Worker::log() const { return log_.tail(kMostLogged); }

std::optional<Reply> Worker::receive(double seconds) {
  pollfd waiting{replies_.get(), POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&waiting, 1, static_cast<int>(seconds * 1000))) < 0 && errno == EINTR) {
  }
  if (ready == 0) return std::nullopt;
  Reply reply;
  if (read(replies_.get(), &reply, sizeof reply) != sizeof reply)
    throw Error(fmt::format("the fork server in {} ended unexpectedly:\n{}", binding_.target.python,
                            harmless(log())));
  return reply;
}

Reply Worker::expect(Reply::What what) {
  while (const std::optional<Reply> reply = receive(kServerSeconds)) {
    if (reply->what == what) return *reply;
    if (what == Reply::kSpawned)
      throw Error(fmt::format("a worker died before its first program:\n{}", harmless(log())));
  }
  throw Error(fmt::format("the fork server in {} does not answer", binding_.target.python));
}

void Worker::retire() {
  if (fork_ == 0) return;
  kill(std::exchange(fork_, 0), SIGKILL);
  expect(Reply::kDied);
}

Failure Worker::report_of_hang() {
  kill(fork_, kHangSignal);
  if (const std::optional<Reply> reply = receive(kLastWordsSeconds);
      reply && reply->what == Reply::kDied)
    fork_ = 0;
  retire();
  std::vector<Failure> reports = take_reports(scratch_.path() / "reports", false);
  return {
      Kind::kHang, "a step did not end", {}, log(), reports.empty() ? Facts() : reports[0].facts};
}

// Processor time, not the wall clock, so that a busy machine does not make a hang.
std::optional<Failure> Worker::await(double patience) {
  const Trace& trace = channel_->trace;
  if (!binding_.target.asan_runtime.empty()) patience *= kAsanPatience;
  const double tick = std::clamp(patience / 10, kShortestTick, kLongestTick);
  std::optional<uint32_t> beat;
  double seconds_at_beat = 0, asleep = 0;
  while (true) {
    if (const std::optional<Reply> reply = receive(tick)) {
      if (reply->what == Reply::kFinished) return std::nullopt;
      fork_ = 0;
      auto failure = collect_failure(scratch_.path() / "reports", reply->value, log(), false);
      if (failure || trace.exiting) return failure;
      return Failure{Kind::kAbort, "the process exited", {}, log()};
    }
    const Usage used = usage_of(fork_);
    if (beat != trace.heartbeat) {
      beat = trace.heartbeat;
      seconds_at_beat = used.own_seconds;
      asleep = 0;
    }
    const double weight =
        waits_for_another_process(fork_) ? 1 / kWaitingPatience : 1 / kSleepingPatience;
    asleep = used.runnable ? 0 : asleep + tick * weight;
    const double limit = trace.exiting ? std::max(patience, 5.0) : patience;
    if (used.own_seconds - seconds_at_beat > limit || asleep > limit ||
        used.resident_bytes > kMemoryLimit) {
      return report_of_hang();
    }
  }
}

RunResult Worker::run(const Program& program, const RunOptions& options, double patience) {
  if (server_pid_ == 0) server_pid_ = await_server();
  if (fork_ == 0) {
    spawn_requests_.write_all("s");
    fork_ = expect(Reply::kSpawned).value;
    runs_ = 0;
  }
  if (runs_++ % 64 == 0) std::ignore = ftruncate(log_.get(), 0);
  Channel& channel = *channel_;
  channel.options = options;
  channel.program.size = program.size();
  std::ranges::copy(program, channel.program.items.begin());
  channel.trace.exiting = false;
  run_requests_.write_all("r");
  RunResult result = read_result(channel.trace, program.size(), await(patience));
  if (result.failure || options.abandon || channel.trace.worn || runs_ >= kRunsPerFork) retire();
  return result;
}

void Worker::prove_armed() {
  const std::optional<Failure> failure = run({}, {.self_test = true}).failure;
  if (!failure || failure->kind != Kind::kUseAfterFree)
    throw Error(fmt::format(
        "the detector ({}) missed a planted use-after-free in {}, so a clean run would mean "
        "nothing; check that this Python honours LD_PRELOAD and has no allocator of its own",
        name_of({memory_}, binding_.target), binding_.target.python));
}

std::vector<std::string> Worker::degradations() const {
  return dangle::degradations(scratch_.path() / "reports");
}

Usage Worker::usage() const {
  Usage total = usage_of(server_pid_ ? server_pid_ : server_->pid());
  const Usage current = fork_ ? usage_of(fork_) : Usage{};
  total.own_seconds += std::exchange(total.children_seconds, 0) + current.own_seconds;
  total.resident_bytes = std::max(total.resident_bytes, current.resident_bytes);
  return total;
}

}  // namespace dangle
