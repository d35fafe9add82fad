// Turns Ctrl-C and SIGTERM into a request to finish.
#pragma once

#include <array>
#include <csignal>

namespace dangle {

class InterruptTrap {
 public:
  InterruptTrap() {
    for (size_t i = 0; i < kSignals.size(); ++i)
      previous_[i] = std::signal(kSignals[i], [](int) { count_ = count_ + 1; });
  }
  ~InterruptTrap() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], previous_[i]);
  }
  InterruptTrap(const InterruptTrap&) = delete;
  InterruptTrap& operator=(const InterruptTrap&) = delete;

  static bool interrupted() { return count_ > 0; }
  static bool insistent() { return count_ > 1; }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t count_ = 0;
  std::array<void (*)(int), kSignals.size()> previous_{};
};

}  // namespace dangle
