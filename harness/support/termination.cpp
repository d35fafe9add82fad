// A signal handler can neither unwind the stacks nor stop the other threads, but it can exec. That
// ends the threads and closes each Process's lifeline, and the new image is free to tidy up.
#include "support/termination.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "support/files.h"

namespace dangle {
namespace {

constexpr std::array kSignals = {SIGTERM, SIGINT, SIGHUP};
constexpr const char* kFlag = "--tidy-after-signal";
constexpr int kAttempts = 200;
constexpr std::chrono::milliseconds kPause{10};

pid_t owner = 0;
const char* scratch_stem = nullptr;  // The path that the name of every ScratchFolder starts with.

// False if some folder could not be removed.
bool remove_scratch(const fs::path& stem) {
  bool all_gone = true;
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(stem.parent_path(), problem)) {
    if (!entry.path().native().starts_with(stem.native())) continue;
    fs::remove_all(entry.path(), problem);
    all_gone = all_gone && !problem;
  }
  return all_gone;
}

// This thread has the signal blocked, so the one sent here stays pending, through exec too.
void on_signal(int number) {
  tgkill(getpid(), gettid(), number);
  if (getpid() == owner) execl("/proc/self/exe", "dangle", kFlag, scratch_stem, nullptr);
  std::signal(number, SIG_DFL);
}

[[noreturn]] void tidy_and_die(const fs::path& stem) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    pid_t child = 0;
    while ((child = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    if (remove_scratch(stem) && child < 0) break;
    std::this_thread::sleep_for(kPause);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  _exit(2);
}

bool is_dying() {
  sigset_t pending;
  sigpending(&pending);
  for (const int number : kSignals)
    if (sigismember(&pending, number) == 1) return true;
  return false;
}

}  // namespace

TidyEnding::TidyEnding(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == kFlag && is_dying()) tidy_and_die(argv[2]);
  static const fs::path stem = temporary_folder() / ScratchFolder::prefix();
  scratch_stem = stem.c_str();
  owner = getpid();
  struct sigaction action{};
  action.sa_handler = on_signal;
  sigemptyset(&action.sa_mask);
  for (const int number : kSignals) sigaddset(&action.sa_mask, number);
  for (const int number : kSignals) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // As under nohup.
  }
}

TidyEnding::~TidyEnding() { remove_scratch(scratch_stem); }

}  // namespace dangle
