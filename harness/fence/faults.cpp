#include "fence/faults.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "fence/code.h"
#include "fence/deadline.h"
#include "fence/hook.h"
#include "fence/large.h"
#include "fence/packed.h"
#include "fence/poisoned.h"
#include "fence/pool.h"
#include "fence/quarantine.h"
#include "fence/report.h"
#include "fence/ring.h"
#include "fence/unfenced.h"
#include "tap/facts.h"

extern "C" int __sigaction(int number, const struct sigaction* action, struct sigaction* old);
extern "C" sighandler_t bsd_signal(int number, sighandler_t handler);

namespace fence {
namespace {

constexpr std::array kFatalSignals{SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
constexpr uintptr_t kStackReach = 1 << 16, kVectorReach = 64;

pid_t watched_process = 0;  // Not a child of vfork, which shares this memory but not the handlers.
std::array<struct sigaction, NSIG> program_actions;  // What the program believes is installed.

bool is_watched(int number) {
  return std::ranges::find(kFatalSignals, number) != kFatalSignals.end() &&
         watched_process == getpid();
}

struct Fault {
  int number = 0, code = 0;
  uintptr_t address = 0, instruction = 0, stack = 0;
  const char* access = "access";

  bool is_access() const { return (number == SIGSEGV || number == SIGBUS) && code > 0; }
  bool is_near(uintptr_t value, uintptr_t reach) const {
    return is_access() && address - (value - reach) < 2 * reach;
  }
};

// The fault that the program's own handler is dealing with. Most end by raising the signal again.
thread_local Fault passed_on;

Fault read_fault(const siginfo_t& info, const ucontext_t& context) {
  Fault fault{info.si_signo, info.si_code, reinterpret_cast<uintptr_t>(info.si_addr)};
#if defined(__x86_64__)
  const auto& registers = context.uc_mcontext.gregs;
  fault.instruction = registers[REG_RIP];
  fault.stack = registers[REG_RSP];
  fault.access = registers[REG_ERR] & 16 ? "call" : registers[REG_ERR] & 2 ? "write" : "read";
#elif defined(__aarch64__)
  fault.instruction = context.uc_mcontext.pc;
  fault.stack = context.uc_mcontext.sp;
#endif
  return fault;
}

Block freed_block_at(const Fault& fault) {
  if (!fault.is_access()) return {};
  const auto* address = reinterpret_cast<const void*>(fault.address);
  const Block block = pool::owns(address)                    ? pool::block_at(address)
                      : ring::owns(address)                  ? ring::block_at(address)
                      : large::block_at(fault.address).start ? large::block_at(fault.address)
                                                             : freed_code_at(fault.address);
  // An overrun can land on a freed page too. Vector code reads a little to either side.
  const bool is_inside = fault.address + kVectorReach - block.start < block.size + 2 * kVectorReach;
  return block.live || !is_inside ? Block{} : block;
}

// Whether `value` comes of the pattern in freed memory, and what is known of that memory.
bool is_poison(uintptr_t value, Block& source) {
  for (const auto blame :
       {packed::block_blamed_for, poisoned::block_blamed_for, quarantine::block_blamed_for})
    if (source = blame(value); source.start) return true;
  return value - (kFreedPattern - kPatternReach) < 2 * kPatternReach ||
         unfenced::blame(value, source);
}

[[noreturn]] void die(int number) {
  prctl(PR_SET_DUMPABLE, 0);  // A core handler would take seconds, whatever the limit on size.
  const struct sigaction standard{};
  __sigaction(number, &standard, nullptr);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
  raise(number);
  _exit(128 + number);
}

template <typename... Values>
void write_report(const char* kind, const Block& block, uintptr_t instruction, const char* detail,
                  Values... values) {
  Report report;
  report.text("kind", kind);
  std::array<char, 160> line;
  std::snprintf(line.data(), line.size(), detail, values..., 0);
  report.text("detail", line.data());
  // The quarantine does not know where its blocks were made.
  if (block.start && !quarantine::owns(reinterpret_cast<const void*>(block.start)))
    report.site("allocated", block.allocated.place, frames_of(block.allocated));
  if (block.start && !block.live) report.site("freed", block.freed.place, frames_of(block.freed));
  // A forced collection that trips over older damage only comes before the next line's own use.
  if (block.start && block.freed.place.phase != Phase::kInCollection) blamed_place = nullptr;
  report.site("used", current_place_or_none(), current_frames(instruction));
  tap::write_facts(report, block);
}

// False if the fault is none of the fence's making.
bool report_own(const Fault& fault) {
  const uintptr_t at = fault.instruction;
  if (const Block block = freed_block_at(fault); block.start) {
    write_report("use-after-free", block, at, "%s at offset %ld of a freed block of %zu bytes",
                 fault.access, fault.address - block.start, block.size);
  } else if (fault.is_near(kNewPattern, kPatternReach)) {
    write_report("uninitialized", {}, at, "%s through a pointer that was never set", fault.access);
  } else if (Block source; fault.is_access() && is_poison(fault.address, source)) {
    write_report("use-after-free", source, at, "%s through a pointer taken from freed memory",
                 fault.access);
  } else {
    return false;
  }
  return true;
}

void report_crash(const Fault& fault) {
  const uintptr_t at = fault.instruction;
  const char* name = sigabbrev_np(fault.number);
  if (fault.number == SIGABRT) {
    write_report("abort", {}, at, "SIGABRT");
  } else if (!fault.is_access()) {
    write_report("crash", {}, at, "SIG%s", name);
  } else if (fault.code == SI_KERNEL) {
    write_report("crash", {}, at, "SIG%s: access through a wild pointer", name);
  } else if (fault.is_near(fault.stack, kStackReach)) {
    write_report("crash", {}, at, "SIG%s: stack overflow", name);
  } else {
    write_report("crash", {}, at, "SIG%s: %s through a %s pointer", name, fault.access,
                 fault.is_near(0, kPage) ? "null" : "wild");
  }
}

void on_signal(int number, siginfo_t* info, void* context) {
  const Fault fault = read_fault(*info, *static_cast<ucontext_t*>(context));
  if (recovery && fault.is_access()) _longjmp(*recovery, 1);
  if (report_own(fault)) die(number);

  const struct sigaction action = program_actions[number];
  if (action.sa_handler == SIG_IGN && fault.code <= 0) return;
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    if (action.sa_flags & SA_RESETHAND) program_actions[number] = {};
    passed_on = fault;
    if (action.sa_flags & SA_SIGINFO) {
      action.sa_sigaction(number, info, context);
    } else {
      action.sa_handler(number);
    }
    passed_on = {};
    return;
  }
  const bool sent_by_another = fault.code <= 0 && info->si_pid != getpid();
  if (!sent_by_another)
    report_crash(fault.code <= 0 && passed_on.number == number ? passed_on : fault);
  die(number);
}

[[gnu::constructor]] void watch_from_start() {
  if (!std::getenv("DANGLE_WATCH")) return;
  watch_faults();
  watch_for_hangs();
}

}  // namespace

void watch_faults() {
  if (watched_process) return;
  constexpr size_t kSignalStack = 1 << 17;
  const stack_t stack{.ss_sp = reserve<char>(kSignalStack), .ss_size = kSignalStack};
  if (stack.ss_sp) sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int number : kFatalSignals) __sigaction(number, &action, &program_actions[number]);
  watched_process = getpid();
  pthread_atfork(nullptr, nullptr, [] { watched_process = getpid(); });
}

void report_bad_free(const void* address, const Block& block) {
  if (block.start == reinterpret_cast<uintptr_t>(address)) {
    write_report("double-free", block, 0, "second free of a block of %zu bytes", block.size);
  } else {
    write_report("crash", {}, 0, "free of an address that is not the start of a block");
  }
  die(SIGABRT);
}

void report_if_pattern(size_t size) {
  constexpr size_t kHeader = 256;  // What an allocator's caller may add to a length.
  if (size - kNewPattern < kHeader) {
    write_report("uninitialized", {}, 0, "allocation of a length that was never set");
  } else if (Block source;
             (size - kFreedPattern) % (2 * kPatternReach) < kHeader && is_poison(size, source)) {
    write_report("use-after-free", source, 0, "allocation of a length taken from freed memory");
  } else {
    return;
  }
  die(SIGABRT);
}

void report_hang() {
  write_report("hang", {}, 0, hang_detail());
  die(SIGABRT);
}

void report_late_write(const Block& block) {
  write_report("use-after-free", block, 0, "write to a freed block of %zu bytes", block.size);
  die(SIGABRT);
}

}  // namespace fence

using namespace fence;

extern "C" {

[[gnu::visibility("default")]] int sigaction(int number, const struct sigaction* action,
                                             struct sigaction* old) noexcept {
  if (!is_watched(number)) return __sigaction(number, action, old);
  const struct sigaction before = program_actions[number];
  if (action) program_actions[number] = *action;
  if (old) *old = before;
  return 0;
}

[[gnu::visibility("default")]] sighandler_t signal(int number, sighandler_t handler) noexcept {
  if (!is_watched(number)) return bsd_signal(number, handler);
  const sighandler_t before = program_actions[number].sa_handler;
  program_actions[number] = {};
  program_actions[number].sa_handler = handler;
  return before;
}
}

void dangle_hook_watch() { watch_faults(); }
