// What the harness uses of glibc that came after 2.28. Every unit of the manylinux wheel begins
// with this file.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#define SYS_pidfd_send_signal __NR_pidfd_send_signal
#define SYS_pidfd_open __NR_pidfd_open
#define SYS_close_range __NR_close_range
#define SYS_faccessat2 __NR_faccessat2
#define SYS_landlock_create_ruleset __NR_landlock_create_ruleset
#define SYS_landlock_add_rule __NR_landlock_add_rule
#define SYS_landlock_restrict_self __NR_landlock_restrict_self

static inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }

static inline int tgkill(pid_t process, pid_t thread, int signal) {
  return static_cast<int>(syscall(SYS_tgkill, process, thread, signal));
}

static inline const char* sigabbrev_np(int signal) {
  static constexpr const char* kNames[] = {
      nullptr, "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV",  "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU",  "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return signal > 0 && signal < 32 ? kNames[signal] : nullptr;
}
