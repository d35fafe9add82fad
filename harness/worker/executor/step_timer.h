// Notes in the trace how long each step of a program takes.
#pragma once

#include <chrono>
#include <ctime>

#include "worker/channel.h"

namespace dangle {

class StepTimer {
 public:
  explicit StepTimer(Trace& trace) : trace_(trace) {}

  void note_end_of(size_t step) {
    const Clock::time_point now = Clock::now();
    trace_.seconds[step] = std::chrono::duration<float>(now - step_began_).count();
    step_began_ = now;
    // A busy machine stretches the wall clock, but reading the CPU's takes a system call. Earlier
    // steps cannot have had more of the CPU than of the wall clock, so the rest is this one's.
    if (trace_.slow_step < 0 && trace_.seconds[step] > kSlowSeconds &&
        static_cast<double>(std::clock() - program_began_) / CLOCKS_PER_SEC - earlier_seconds_ >
            kSlowSeconds)
      trace_.slow_step = static_cast<int>(step);
    earlier_seconds_ += trace_.seconds[step];
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kSlowSeconds = 0.04;

  Trace& trace_;
  const std::clock_t program_began_ = std::clock();
  Clock::time_point step_began_ = Clock::now();
  double earlier_seconds_ = 0;
};

}  // namespace dangle
