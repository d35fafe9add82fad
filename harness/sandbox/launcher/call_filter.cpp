#include "sandbox/launcher/call_filter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <vector>

#include "sandbox/launcher/checked.h"
#include "sandbox/launcher/landlock.h"

namespace dangle {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kArchitecture = 0;
#endif

// Calls from this number on are unknown unless allowed, so that a newer kernel opens no gap. The C
// library then falls back on older ones. Among them are io_uring, clone3, openat2 and fchmodat2.
constexpr uint32_t kFirstRecentCall = SYS_pidfd_send_signal;

constexpr uint32_t kAllow = SECCOMP_RET_ALLOW;
constexpr uint32_t fail_with(int code) { return SECCOMP_RET_ERRNO | code; }
constexpr uint32_t kRefuse = fail_with(EPERM);

// The low half of an argument, which is all that the kernel reads of an int.
struct Argument {
  uint32_t index;
  uint32_t mask = ~0U;
};

// Rules in order; the first that matches decides.
class Filter {
 public:
  Filter() {
    load(offsetof(seccomp_data, arch));
    add(BPF_JMP | BPF_JEQ, kArchitecture, 1, 0);
    add(BPF_RET, fail_with(ENOSYS));
    load(offsetof(seccomp_data, nr));
  }

  void answer(std::initializer_list<uint32_t> calls, uint32_t verdict) {
    size_t later = calls.size();
    for (const uint32_t call : calls) {
      --later;
      add(BPF_JMP | BPF_JEQ, call, later, later == 0 ? 1 : 0);
    }
    add(BPF_RET, verdict);
  }

  void answer_if(uint32_t call, Argument argument, std::initializer_list<uint32_t> values,
                 uint32_t verdict) {
    add(BPF_JMP | BPF_JEQ, call, 0, values.size() + 4);
    load(offsetof(seccomp_data, args) + argument.index * sizeof(uint64_t));
    add(BPF_ALU | BPF_AND, argument.mask);
    answer(values, verdict);
    load(offsetof(seccomp_data, nr));
  }

  void allow_only(uint32_t call, Argument argument, std::initializer_list<uint32_t> values,
                  uint32_t otherwise = kRefuse) {
    answer_if(call, argument, values, kAllow);
    answer({call}, otherwise);
  }

  void install() {
    add(BPF_JMP | BPF_JGE, kFirstRecentCall, 0, 1);
    add(BPF_RET, fail_with(ENOSYS));
    add(BPF_RET, kAllow);
    const sock_fprog program{static_cast<uint16_t>(code_.size()), code_.data()};
    // Without the flag, kernels before 5.16 slow the process with speculation mitigations.
    checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program),
            "cannot install a seccomp filter");
  }

 private:
  void add(uint16_t operation, uint32_t operand, uint8_t skip_if = 0, uint8_t skip_else = 0) {
    code_.push_back({operation, skip_if, skip_else, operand});
  }
  void load(uint32_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset); }

  std::vector<sock_filter> code_;
};

// A pair of stream sockets, which asyncio needs, can reach nothing but itself.
void forbid_sockets(Filter& filter) {
  filter.answer({SYS_socket, SYS_connect, SYS_bind}, kRefuse);
  filter.allow_only(SYS_socketpair, {1, ~uint32_t{SOCK_CLOEXEC | SOCK_NONBLOCK}}, {SOCK_STREAM});
}

// A filter cannot read a path, so these are refused in the scratch folder as well.
void forbid_changes_of_metadata(Filter& filter) {
  filter.answer({SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_setxattr,
                 SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr},
                kRefuse);
#ifdef SYS_chmod
  filter.answer({SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat}, kRefuse);
#endif
}

// Opening with O_TRUNC empties a file even if it is not opened for writing.
void forbid_truncation_by_name(Filter& filter) {
  filter.answer({SYS_truncate}, kRefuse);
  constexpr uint32_t kMask = O_TRUNC | O_ACCMODE;
  filter.answer_if(SYS_openat, {2, kMask}, {O_TRUNC | O_RDONLY, kMask}, kRefuse);
#ifdef SYS_open
  filter.answer_if(SYS_open, {1, kMask}, {O_TRUNC | O_RDONLY, kMask}, kRefuse);
#endif
}

// The process group is what dies with dangle, and the tree of children is what the watchdog sees.
void keep_processes_together(Filter& filter) {
  filter.answer({SYS_setsid, SYS_setpgid, SYS_unshare, SYS_setns}, kRefuse);
  filter.allow_only(SYS_clone, {0, CLONE_PARENT | CLONE_NEWUSER}, {0});
  filter.answer_if(SYS_prctl, {0}, {PR_SET_CHILD_SUBREAPER}, kRefuse);
}

void forbid_steering_other_processes(Filter& filter) {
  for (const uint32_t call : {SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler,
                              SYS_sched_setparam, SYS_sched_setattr}) {
    filter.allow_only(call, {0}, {0});
  }
  filter.answer({SYS_setpriority, SYS_ioprio_set}, kRefuse);
}

// A filter cannot tell which processes are inside, so it knows only this one and its group. A fork
// must still be able to abort, so the signals of a crash can be sent to any thread.
void limit_signals(Filter& filter) {
  const auto self = static_cast<uint32_t>(getpid());
  filter.allow_only(SYS_kill, {0}, {0, self, static_cast<uint32_t>(-getpgrp())});
  filter.answer_if(SYS_tgkill, {2}, {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}, kAllow);
  for (const uint32_t call : {SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo}) {
    filter.allow_only(call, {0}, {self});
  }
  filter.answer({SYS_tkill}, kRefuse);
  filter.answer_if(SYS_fcntl, {1}, {F_SETOWN, F_SETOWN_EX}, kRefuse);
}

void forbid_shared_kernel_objects(Filter& filter) {
  filter.answer({SYS_shmget,
                 SYS_shmat,
                 SYS_shmctl,
                 SYS_semget,
                 SYS_semop,
                 SYS_semtimedop,
                 SYS_semctl,
                 SYS_msgget,
                 SYS_msgsnd,
                 SYS_msgrcv,
                 SYS_msgctl,
                 SYS_mq_open,
                 SYS_mq_unlink,
                 SYS_add_key,
                 SYS_request_key,
                 SYS_keyctl,
                 SYS_inotify_add_watch,
                 SYS_fanotify_init,
                 SYS_bpf,
                 SYS_perf_event_open,
                 SYS_syslog},
                kRefuse);
}

}  // namespace

void install_call_filter(int landlock_version) {
  if (kArchitecture == 0) throw std::runtime_error("there is no seccomp filter for this processor");
  Filter filter;
  // Any other request might type into a terminal (TIOCSTI) or set a file's attributes.
  filter.allow_only(SYS_ioctl, {1}, {TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX},
                    fail_with(ENOTTY));
  // It can take disk space past the limit on a file's size. The C library writes instead.
  filter.answer({SYS_fallocate}, fail_with(EOPNOTSUPP));
  forbid_sockets(filter);
  forbid_changes_of_metadata(filter);
  keep_processes_together(filter);
  forbid_steering_other_processes(filter);
  forbid_shared_kernel_objects(filter);
  if (landlock_version < kLandlockTruncation) forbid_truncation_by_name(filter);
  if (landlock_version < kLandlockSignals) limit_signals(filter);
  filter.answer({SYS_pidfd_open, SYS_close_range, SYS_faccessat2, SYS_landlock_create_ruleset,
                 SYS_landlock_add_rule, SYS_landlock_restrict_self},
                kAllow);
  filter.install();
}

}  // namespace dangle
