#include "fence/deadline.h"

#include <ctime>

#include "fence/hook.h"

namespace fence {
namespace {

constexpr int kLooks = 4;                             // In the time that a hang must last.
constexpr clock_t kLeastWork = CLOCKS_PER_SEC / 200;  // Between two looks, unless it is asleep.

bool is_asleep = false;

void on_signal(int, siginfo_t* info, void*) {
  static unsigned last_seen = 0;
  static int idle_looks = 0;
  const unsigned seen = tap::ticks + other_work;
  idle_looks = seen == last_seen ? idle_looks + 1 : 0;
  last_seen = seen;
  static clock_t last_spent = 0;
  const clock_t spent = clock();
  is_asleep = spent - last_spent < kLeastWork;
  last_spent = spent;
  if (info->si_code != SI_TIMER || idle_looks == kLooks) report_hang();
}

}  // namespace

const char* hang_detail() {
  return is_asleep ? "it slept until the time limit" : "it made no progress until the time limit";
}

void watch_for_hangs() {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigaction(kHangSignal, &action, nullptr);
}

}  // namespace fence

void dangle_hook_deadline(double seconds) {
  fence::watch_for_hangs();
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = fence::kHangSignal;
  seconds /= fence::kLooks;
  const auto whole = static_cast<time_t>(seconds);
  const timespec pause{whole, static_cast<long>((seconds - whole) * 1e9)};
  const itimerspec when{pause, pause};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &when, nullptr);
}
